#include "app/github/app/app.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/api/hosts.h"
#include "app/github/app/internal.h"
#include "app/github/app/signing.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

/* An account can be renamed, and an App transferred. */
#define OWNER_FRESH_MS MINUTE_MS

/* GitHub keeps a delivery for three days. */
#define REDELIVERY_WINDOW_MS (72 * HOUR_MS)

struct github_app {
    int64_t id;
    const struct settings *settings;
    char *web_url;
    char *api_url;
    struct http_options http;
    struct tokens *tokens;
    _Atomic int64_t limit_ms; /* the end of a rate limit on the App's own calls */
    atomic_bool told_of_sunset;

    pthread_mutex_t mutex; /* guards the rest */
    char *slug;
    json_t *owner;
    struct deadline owner_fresh_until;
    int64_t clock_ahead_ms;
};

static bool try_key(const struct github_app *app, struct error *err)
{
    AUTO_SECRET jwt = NULL;
    return github_sign_as_app(app->settings, clock_unix_ms(), &jwt, err);
}

bool github_app_new(const struct settings *settings, struct github_app **out, struct error *err)
{
    AUTO(github_app) app = xcalloc(1, sizeof *app);
    pthread_mutex_init(&app->mutex, NULL);
    app->tokens = tokens_new();
    app->http = settings_http(settings);
    const char *id = NULL;
    if (!github_hosts(settings, &app->web_url, &app->api_url, err) ||
        !settings_require(settings, "GITHUB_APP_ID", &id, err) ||
        !settings_check(settings, "GITHUB_", err))
        return false;
    app->id = settings_number(settings, "GITHUB_APP_ID");
    app->settings = settings;
    if (!try_key(app, err))
        return false;
    *out = TAKE(app);
    return true;
}

void github_app_free(struct github_app *app)
{
    if (app == NULL)
        return;
    pthread_mutex_destroy(&app->mutex);
    tokens_free(app->tokens);
    free(app->web_url);
    free(app->api_url);
    free(app->slug);
    json_decref(app->owner);
    free(app);
}

int64_t github_app_id(const struct github_app *app)
{
    return app->id;
}

const char *github_app_web_url(const struct github_app *app)
{
    return app->web_url;
}

struct tokens *github_app_tokens(const struct github_app *app)
{
    return app->tokens;
}

void github_app_note_sunset(struct github_app *app, const char *sunset)
{
    if (sunset[0] != '\0' && !atomic_exchange(&app->told_of_sunset, true))
        log_warn("GitHub ends this version of its API on %s: upgrade glovebox before then", sunset);
}

static int64_t github_now_ms(struct github_app *app, const struct github_client *refused)
{
    LOCKED(&app->mutex);
    if (refused != NULL)
        app->clock_ahead_ms = refused->clock_ahead_ms;
    return clock_unix_ms() + app->clock_ahead_ms;
}

/* A 401 may mean that our clock is wrong, so the next JWT goes by GitHub's. */
static bool authorize(struct github_client *client, const struct github_call *call, bool stale,
                      char **out, struct error *err)
{
    (void)call;
    struct github_app *app = client->context;
    int64_t now_ms = github_now_ms(app, stale ? client : NULL);
    return github_sign_as_app(app->settings, now_ms, out, err);
}

struct github_client github_app_client(struct github_app *app)
{
    return (struct github_client){.url = xstrdup(app->api_url),
                                  .http = app->http,
                                  .authorize = authorize,
                                  .context = app,
                                  .shared_limit_ms = &app->limit_ms};
}

int64_t github_app_retry_after_ms(struct github_app *app)
{
    return deadline_left_ms((struct deadline){app->limit_ms});
}

/* Returns the slug if it is known. `learnt` may be NULL. */
static const char *remember_slug(struct github_app *app, const char *learnt)
{
    LOCKED(&app->mutex);
    if (app->slug == NULL && learnt != NULL)
        app->slug = xstrdup(learnt);
    return app->slug;
}

bool github_app_slug_by(struct github_client *client, const char **out, struct error *err)
{
    struct github_app *app = client->context;
    AUTO_JSON about = NULL;
    if (remember_slug(app, NULL) == NULL &&
        !github_call(client, &(struct github_call){.path = "/app"}, &about, err))
        return error_wrap(err, "asking for the App's name");
    const char *slug = json_str_at(about, "slug");
    *out = remember_slug(app, text_is_name(span_of(slug), "-_") ? slug : NULL);
    return *out != NULL || error_set(err, ERR_PROTOCOL, "GitHub gave no name for the App");
}

bool github_app_slug(struct github_app *app, const char **out, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    return github_app_slug_by(&client, out, err);
}

bool github_owner_is(const json_t *owner, struct span account)
{
    const char *login = json_str_at(owner, "login");
    return login != NULL ? span_is_nocase(account, login) : json_str_at(owner, "slug") != NULL;
}

/* False if GitHub must be asked first. */
static bool recall_owner(struct github_app *app, struct span account, bool *out)
{
    LOCKED(&app->mutex);
    *out = github_owner_is(app->owner, account);
    return !deadline_passed(app->owner_fresh_until);
}

bool github_app_is_owned_by(struct github_app *app, struct span account, bool *out,
                            struct error *err)
{
    if (recall_owner(app, account, out))
        return true;
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_JSON about = NULL;
    if (!github_call(&client, &(struct github_call){.path = "/app"}, &about, err))
        return error_wrap(err, "asking for the App's owner");

    LOCKED(&app->mutex);
    json_decref(app->owner);
    app->owner = json_deep_copy(json_at(about, "owner"));
    app->owner_fresh_until = deadline_in(OWNER_FRESH_MS);
    *out = github_owner_is(app->owner, account);
    return true;
}

bool github_is_suspended(struct github_app *app, int64_t installation_id, bool *out,
                         struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_FREE char *path = xasprintf("/app/installations/%" PRId64, installation_id);
    AUTO_JSON about = NULL;
    /* One that is gone has no runs to hold. */
    if (!github_call(&client, &(struct github_call){.path = path}, &about, err) &&
        err->kind != ERR_NOT_FOUND)
        return error_wrap(err, "reading the installation");
    *out = json_str_at(about, "suspended_at") != NULL;
    return true;
}

struct delivery_log {
    const struct github_client *client;
    int64_t since_ms;
    github_wanted_fn *is_wanted;
    json_t *attempts; /* arrays by GUID; all is newest first */
};

/* GitHub's clock is known only once it has answered. Its times are whole seconds. */
static int64_t earliest_ms(const struct delivery_log *log)
{
    int64_t now_ms = clock_unix_ms() + log->client->clock_ahead_ms;
    int64_t since_ms = log->since_ms > now_ms ? 0 : log->since_ms;
    return MAX_OF(since_ms - since_ms % SECOND_MS, now_ms - REDELIVERY_WINDOW_MS);
}

static bool note_attempt(void *context, json_t *attempt)
{
    struct delivery_log *log = context;
    if (json_time_at(attempt, "delivered_at") < earliest_ms(log))
        return false;
    const char *guid = json_str_at(attempt, "guid");
    const char *event = json_str_at(attempt, "event");
    const char *action = json_str_at(attempt, "action");
    if (guid != NULL && event != NULL && action != NULL && log->is_wanted(event, action))
        json_push(log->attempts, guid, json_incref(attempt));
    return true;
}

/* If the first attempt is out of sight, so may be the one that succeeded. */
static bool was_missed(const json_t *attempts)
{
    bool saw_first = false;
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);
        if (json_int_at(attempt, "status_code", 0) / 100 == 2)
            return false;
        saw_first |= !json_true_at(attempt, "redelivery");
    }
    return saw_first;
}

static int by_id(const void *a, const void *b)
{
    const struct github_delivery *left = a;
    const struct github_delivery *right = b;
    return (left->id > right->id) - (left->id < right->id);
}

bool github_missed_deliveries(struct github_app *app, int64_t since_unix_ms,
                              github_wanted_fn *is_wanted, struct github_delivery **out,
                              size_t *count, int64_t *now_ms, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_JSON by_guid = json_object();
    int64_t asked_ms = clock_unix_ms();
    /* GitHub's filter for failures overlooks attempts that got no answer, so we read them all. */
    struct delivery_log log = {&client, since_unix_ms, is_wanted, by_guid};
    struct github_call call = {.path = "/app/hook/deliveries?per_page=100"};
    /* Of a list that is too long to read, the newest part is better than none. */
    if (!github_list(&client, &call, NULL, note_attempt, &log, err) && err->kind != ERR_TOO_BIG)
        return error_wrap(err, "listing webhook deliveries");

    *now_ms = asked_ms + client.clock_ahead_ms;
    *out = NULL;
    *count = 0;
    const char *guid;
    json_t *attempts;
    json_object_foreach (by_guid, guid, attempts) {
        if (!was_missed(attempts))
            continue;
        const json_t *latest = json_array_get(attempts, 0);
        struct github_delivery *missed = ARRAY_PUSH(*out, *count);
        missed->id = json_int_at(latest, "id", 0);
        missed->attempts = (unsigned)json_array_size(attempts);
        missed->first_ms =
            json_time_at(json_array_get(attempts, missed->attempts - 1), "delivered_at");
        snprintf(missed->guid, sizeof missed->guid, "%s", guid);
        snprintf(missed->event, sizeof missed->event, "%.*s",
                 SPAN_ARG(json_span_at(latest, "event")));
    }
    if (*out != NULL)
        qsort(*out, *count, sizeof **out, by_id);
    return true;
}

bool github_redeliver(struct github_app *app, int64_t delivery_id, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_FREE char *path = xasprintf("/app/hook/deliveries/%" PRId64 "/attempts", delivery_id);
    return github_call(&client, &(struct github_call){.method = "POST", .path = path}, NULL, err) ||
           error_wrap(err, "asking for a redelivery");
}
