#include "app/github/app/app.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/github/api/hosts.h"
#include "app/github/app/internal.h"
#include "app/github/app/jwt.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

struct github_app {
    int64_t id;
    const char *key_pem;
    char *web_url;
    char *api_url;
    struct http_options http;
    struct tokens *tokens;
    _Atomic int64_t limit_ms; /* the end of a rate limit on the App's own calls */
    atomic_bool told_of_sunset;

    pthread_mutex_t mutex; /* guards the rest */
    char *slug;
    int64_t clock_ahead_ms;
};

static bool try_key(const struct github_app *app, struct error *err)
{
    AUTO_SECRET jwt = NULL;
    return github_jwt_sign(app->id, app->key_pem, clock_unix_ms(), &jwt, err) ||
           error_wrap(err, "GLOVEBOX_GITHUB_PRIVATE_KEY_FILE");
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
    if (!settings_require(settings, "GITHUB_PRIVATE_KEY", &app->key_pem, err) || !try_key(app, err))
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
    return github_jwt_sign(app->id, app->key_pem, now_ms, out, err);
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
    int64_t since_ms;
    json_t *attempts; /* arrays by GUID; all is newest first */
};

static bool note_attempt(void *context, json_t *attempt)
{
    struct delivery_log *log = context;
    if (json_time_at(attempt, "delivered_at") < log->since_ms)
        return false;
    const char *guid = json_str_at(attempt, "guid");
    if (guid != NULL)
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
                              struct github_delivery **out, size_t *count, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_JSON by_guid = json_object();
    /* GitHub's times are whole seconds. Its filter for failures overlooks
     * attempts that got no answer, so we read them all. */
    struct delivery_log log = {since_unix_ms - since_unix_ms % SECOND_MS, by_guid};
    struct github_call call = {.path = "/app/hook/deliveries?per_page=100"};
    if (!github_list(&client, &call, NULL, note_attempt, &log, err))
        return error_wrap(err, "listing webhook deliveries");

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
