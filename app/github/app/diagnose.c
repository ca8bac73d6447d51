#include "app/github/app/diagnose.h"

#include <inttypes.h>

#include "app/github/api/needs.h"
#include "app/github/app/accounts.h"
#include "app/github/app/internal.h"
#include "base/text.h"

#define DETAIL_MAX_BYTES (8 * KIB)
#define ACCOUNTS_SHOWN 10
#define APP_PAGE "On the App's settings page, "

struct examination {
    github_diagnosis_fn *show;
    void *context;
    struct github_client client;
    json_t *needed;
    struct strlist allowed;
};

PRINTF(5, 6)
static void say(const struct examination *e, const char *subject, enum github_health health,
                const char *remedy, const char *fmt, ...)
{
    AUTO_BUF detail = BUF_INIT(DETAIL_MAX_BYTES);
    AUTO_BUF line = BUF_INIT(3 * DETAIL_MAX_BYTES);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&detail, fmt, ap);
    va_end(ap);
    text_add_line(&line, buf_span(&detail));
    e->show(e->context, &(struct github_diagnosis){subject, health, buf_str(&line), remedy});
}

static void add_item(struct buf *list, struct span item)
{
    buf_addf(list, "%s%.*s", list->len > 0 ? ", " : "", SPAN_ARG(item));
}

static int level_of(const json_t *level)
{
    if (!json_is_string(level))
        return 0;
    return span_is(span_of(json_string_value(level)), "read") ? 1 : 2;
}

/* Lists each permission that `more` has at a higher level than `less`. */
static void add_excess(struct buf *list, json_t *more, const json_t *less)
{
    const char *name;
    json_t *level;
    json_object_foreach (more, name, level) {
        if (level_of(level) <= level_of(json_object_get(less, name)))
            continue;
        add_item(list, span_of(name));
        buf_addf(list, " (%s)", json_string_value(level));
    }
}

static void examine_permissions(const struct examination *e, json_t *granted)
{
    AUTO_BUF missing = BUF_INIT(2 * KIB);
    AUTO_BUF extra = BUF_INIT(2 * KIB);
    add_excess(&missing, e->needed, granted);
    AUTO_JSON useful = json_copy(e->needed);
    json_put_str(useful, GITHUB_RULESET_PERMISSION, "write");
    add_excess(&extra, granted, useful);
    if (missing.len > 0)
        say(e, "App permissions", GITHUB_BROKEN,
            APP_PAGE
            "grant them under Permissions & events. Each installation must then accept them.",
            "missing: %s", buf_str(&missing));
    else if (extra.len > 0)
        say(e, "App permissions", GITHUB_WARNING,
            APP_PAGE "lower them under Permissions & events, so that a stolen key is worth less.",
            "more than is needed: %s", buf_str(&extra));
    else
        say(e, "App permissions", GITHUB_HEALTHY, NULL, "exactly those that are needed");
}

static bool has_item(const json_t *array, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), item))
            return true;
    }
    return false;
}

static void examine_events(const struct examination *e, const json_t *subscribed)
{
    AUTO_JSON needed = github_needed_events();
    AUTO_BUF missing = BUF_INIT(KIB);
    size_t i;
    const json_t *event;
    json_array_foreach (needed, i, event) {
        /* GitHub sends check events to any App that may write checks. Without pushes, a base is
         * only warmed later. */
        struct span name = span_of(json_string_value(event));
        if (!has_item(subscribed, event) && !span_starts(name, "check_") && !span_is(name, "push"))
            add_item(&missing, name);
    }
    if (missing.len > 0)
        say(e, "App events", GITHUB_BROKEN,
            APP_PAGE "subscribe to them under Permissions & events.", "missing: %s",
            buf_str(&missing));
    else
        say(e, "App events", GITHUB_HEALTHY, NULL, "all that are needed");
}

static void examine_webhook(struct examination *e)
{
    static const char remedy[] =
        APP_PAGE "make the webhook active, with a URL that leads to this "
                 "service's /webhook and GLOVEBOX_GITHUB_WEBHOOK_SECRET as its secret.";
    AUTO_JSON hook = NULL;
    struct error err = {0};
    if (!github_call(&e->client, &(struct github_call){.path = "/app/hook/config"}, &hook, &err))
        say(e, "App webhook", GITHUB_BROKEN, remedy, "%s", err.message);
    else if (json_span_at(hook, "url").len == 0)
        say(e, "App webhook", GITHUB_BROKEN, remedy, "it has no URL");
    else if (json_span_at(hook, "secret").len == 0)
        say(e, "App webhook", GITHUB_BROKEN, remedy, "it has no secret");
    else if (!span_ends(json_span_at(hook, "url"), "/webhook"))
        say(e, "App webhook", GITHUB_WARNING, remedy, "its URL does not end in /webhook");
    else
        say(e, "App webhook", GITHUB_HEALTHY, NULL, "%.*s", SPAN_ARG(json_span_at(hook, "url")));
}

/* GitHub does not reveal the secret, but it tells how we answered. */
static void examine_deliveries(struct examination *e)
{
    static const char subject[] = "App deliveries";
    AUTO_JSON latest = NULL;
    struct error err = {0};
    struct github_call call = {.path = "/app/hook/deliveries?per_page=1"};
    if (!github_call(&e->client, &call, &latest, &err)) {
        say(e, subject, GITHUB_WARNING, "Try again later.", "%s", err.message);
        return;
    }
    int64_t status = json_int_at(json_array_get(latest, 0), "status_code", 0);
    if (json_array_size(latest) == 0)
        say(e, subject, GITHUB_HEALTHY, NULL, "GitHub has sent none lately");
    else if (status / 100 == 2)
        say(e, subject, GITHUB_HEALTHY, NULL, "the last one was accepted");
    else if (status == 401)
        say(e, subject, GITHUB_BROKEN,
            APP_PAGE "set the webhook's secret to GLOVEBOX_GITHUB_WEBHOOK_SECRET. Then redeliver "
                     "one under Advanced.",
            "the last one got 401: the secrets differ");
    else
        say(e, subject, GITHUB_WARNING,
            "If the service was running, check that the webhook's URL leads to it.",
            "the last one failed, with the status %" PRId64, status);
}

static void examine_version(const struct examination *e)
{
    if (e->client.sunset[0] != '\0')
        say(e, "GitHub's API", GITHUB_WARNING, "Upgrade glovebox before then.",
            "the version that glovebox uses ends on %s", e->client.sunset);
}

struct census {
    const struct strlist *allowed;
    const json_t *owner;
    struct buf unserved;
    json_t *needed;
    size_t count;
    size_t troubled;
    struct buf accounts; /* of the troubled ones */
};

static bool count_installation(void *context, json_t *installation)
{
    struct census *census = context;
    AUTO_BUF missing = BUF_INIT(2 * KIB);
    add_excess(&missing, census->needed, json_at(installation, "permissions"));
    bool suspended = json_str_at(installation, "suspended_at") != NULL;
    struct span account = json_span_at(installation, "account.login");
    census->count++;
    if (!github_owner_is(census->owner, account) && !accounts_include(census->allowed, account)) {
        add_item(&census->unserved, account);
        return true;
    }
    if ((suspended || missing.len > 0) && census->troubled++ < ACCOUNTS_SHOWN) {
        add_item(&census->accounts, account);
        buf_addf(&census->accounts, " %s%s", suspended ? "is suspended" : "has not granted ",
                 suspended ? "" : buf_str(&missing));
    }
    return true;
}

static void examine_installations(struct examination *e, const json_t *app)
{
    static const char subject[] = "App installations";
    struct census census = {.allowed = &e->allowed,
                            .owner = json_at(app, "owner"),
                            .unserved = BUF_INIT(KIB),
                            .needed = e->needed,
                            .accounts = BUF_INIT(4 * KIB)};
    struct github_call call = {.path = "/app/installations?per_page=100"};
    AUTO_BUF install = BUF_INIT(4 * KIB);
    buf_add_str(&install, "Install it at ");
    text_add_line(&install, json_span_at(app, "html_url"));
    buf_add_str(&install, "/installations/new");
    struct error err = {0};
    if (!github_list(&e->client, &call, NULL, count_installation, &census, &err))
        say(e, subject, GITHUB_WARNING, "Try again later.", "%s", err.message);
    else if (census.count == 0)
        say(e, subject, GITHUB_WARNING, buf_str(&install), "it is not installed anywhere");
    else if (census.troubled > 0)
        say(e, subject, GITHUB_WARNING,
            "An owner of that account can mend this under Settings, GitHub Apps.", "%s",
            buf_str(&census.accounts));
    else
        say(e, subject, GITHUB_HEALTHY, NULL, "%zu", census.count);
    if (census.unserved.len > 0)
        say(e, "App accounts", GITHUB_WARNING,
            "To serve them, list them in GLOVEBOX_GITHUB_ALLOWED_ACCOUNTS.",
            "installed, but not served: %s", buf_str(&census.unserved));
    buf_release(&census.unserved);
    buf_release(&census.accounts);
}

static const char *remedy_for(const struct error *err)
{
    if (span_starts(span_of(err->message), "GitHub answered 401"))
        return "Check GLOVEBOX_GITHUB_APP_ID. If it is right, generate a new private key on the "
               "App's settings page.";
    if (err->kind == ERR_NOT_FOUND || err->kind == ERR_PROTOCOL)
        return "Check GLOVEBOX_GITHUB_URL, GLOVEBOX_GITHUB_API_URL and GLOVEBOX_GITHUB_APP_ID.";
    return "Check GLOVEBOX_GITHUB_URL. Behind a proxy set GLOVEBOX_PROXY, and for a private "
           "certificate authority GLOVEBOX_CA_FILE.";
}

static void examine(struct examination *e)
{
    AUTO_JSON about = NULL;
    struct error err = {0};
    if (!github_call(&e->client, &(struct github_call){.path = "/app"}, &about, &err)) {
        say(e, "App key", GITHUB_BROKEN, remedy_for(&err), "%s", err.message);
        return;
    }
    say(e, "App key", GITHUB_HEALTHY, NULL, "GitHub accepts it for the App %.*s",
        SPAN_ARG(json_span_at(about, "slug")));
    examine_permissions(e, json_at(about, "permissions"));
    examine_events(e, json_at(about, "events"));
    examine_webhook(e);
    examine_deliveries(e);
    examine_installations(e, about);
    examine_version(e);
}

void github_diagnose(const struct settings *settings, github_diagnosis_fn *show, void *context)
{
    AUTO_JSON needed = github_needed_permissions();
    struct examination e = {.show = show, .context = context, .needed = needed};
    AUTO(github_app) app = NULL;
    struct error err = {0};
    if (!github_app_new(settings, &app, &err)) {
        say(&e, "App key", GITHUB_BROKEN,
            "Correct that setting, or run `glovebox setup` to create an App.", "%s", err.message);
        return;
    }
    e.client = github_app_client(app);
    /* The check of the worker's settings reports a mistake in this one. */
    if (!accounts_load(settings, &e.allowed, &err))
        strlist_release(&e.allowed);
    examine(&e);
    strlist_release(&e.allowed);
    github_client_release(&e.client);
}
