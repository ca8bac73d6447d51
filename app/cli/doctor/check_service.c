/* check_service.c: the receiver, the database, the App and the model. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "app/cli/doctor/doctor.h"
#include "app/github/app/diagnose.h"
#include "app/review/agents/agents.h"
#include "app/review/stages.h"
#include "app/store/inbox/inbox_schema.h"
#include "app/store/work/schema.h"
#include "app/web/web.h"
#include "app/worker/jobs/options.h"
#include "webhooks/listener.h"
#include "webhooks/tls.h"

#define SECRET_LEAST_BYTES 16
#define DAY_SECONDS (24 * 3600)
#define RENEW_DAYS 14

static void check_secret(struct doctor *d)
{
    static const char subject[] = "Webhook secret";
    struct error err = {0};
    const char *secret = NULL;
    if (!settings_require(d->settings, "GITHUB_WEBHOOK_SECRET", &secret, &err))
        doctor_fail(d, subject, err.message, "Run `glovebox setup`, and pass its --env-file.");
    else if (strlen(secret) < SECRET_LEAST_BYTES)
        doctor_warn(d, subject, "it is short enough to guess",
                    "Set one from `openssl rand -hex 32`, here and on the App's page.");
    else
        doctor_pass(subject, "it is set");
}

static void check_expiry(struct doctor *d, const SSL_CTX *tls)
{
    static const char remedy[] = "Renew it, and send the service SIGHUP.";
    int64_t seconds = tls_expiry(tls) - clock_unix_ms() / SECOND_MS;
    AUTO_FREE char *detail = xasprintf("it expires in %" PRId64 " days", seconds / DAY_SECONDS);
    if (seconds <= 0)
        doctor_fail(d, "Certificate", "it has expired", remedy);
    else if (seconds < RENEW_DAYS * DAY_SECONDS)
        doctor_warn(d, "Certificate", detail, remedy);
    else
        doctor_pass("Certificate", "it matches its key, and %s", detail);
}

static void check_address(struct doctor *d)
{
    const char *address = settings_get(d->settings, "LISTEN");
    struct error err = {0};
    AUTO_FD fd = -1;
    if (listener_open(address, &fd, &err))
        doctor_pass("Address", "%s is free, so the service is not running there", address);
    else if (span_ends(span_of(err.message), strerror(EADDRINUSE)))
        doctor_pass("Address", "%s is in use, which is right if the service runs", address);
    else
        doctor_fail(d, "Address", err.message,
                    "Set GLOVEBOX_LISTEN to an address of this host. A port below 1024 also takes "
                    "`sysctl net.ipv4.ip_unprivileged_port_start=PORT`.");
}

void doctor_check_web(struct doctor *d)
{
    check_secret(d);
    check_address(d);
    struct error err = {0};
    AUTO_TLS tls = NULL;
    if (!web_load_tls(d->settings, &tls, &err))
        doctor_fail(d, "Certificate", err.message,
                    "Give the full chain and its key as PEM files that this user can read.");
    else if (tls != NULL)
        check_expiry(d, tls);
    else
        doctor_pass("Certificate", "none: plain HTTP, for use behind a proxy that ends TLS");
}

/* Read-only, since the service may be running. It makes missing tables itself. */
static bool can_read(const struct settings *settings, const struct db_schema *schema,
                     struct error *err)
{
    AUTO(db) db = NULL;
    if (!db_open(settings, schema, DB_READ, &db, err))
        return err->kind == ERR_NOT_FOUND;
    return db_verify(db, err);
}

void doctor_check_database(struct doctor *d)
{
    struct error err = {0};
    bool postgres = settings_is_set(d->settings, "DATABASE_URL");
    if (can_read(d->settings, &inbox_schema, &err) && can_read(d->settings, &work_schema, &err))
        doctor_pass("Database", "%s",
                    postgres ? "PostgreSQL answers" : "SQLite, in the data folder");
    else
        doctor_fail(d, "Database", err.message,
                    postgres ? "Check that URL, and that the server runs."
                             : "Check the files' owner. For a damaged one, see Backup in "
                               "docs/operators/operating.md.");
}

void doctor_check_settings(struct doctor *d)
{
    struct error err = {0};
    AUTO_WORKER_OPTIONS options = {0};
    if (worker_options_load(d->settings, &options, &err) &&
        stages_check_settings(d->settings, &err) && settings_check(d->settings, "LOG_", &err))
        doctor_pass("Review settings", "they are valid");
    else
        doctor_fail(d, "Review settings", err.message, "Correct that setting.");
}

static void show_diagnosis(void *context, const struct github_diagnosis *diagnosis)
{
    if (diagnosis->health == GITHUB_HEALTHY)
        doctor_pass(diagnosis->subject, "%s", diagnosis->detail);
    else if (diagnosis->health == GITHUB_WARNING)
        doctor_warn(context, diagnosis->subject, diagnosis->detail, diagnosis->remedy);
    else
        doctor_fail(context, diagnosis->subject, diagnosis->detail, diagnosis->remedy);
}

void doctor_check_app(struct doctor *d)
{
    github_diagnose(d->settings, show_diagnosis, d);
}

void doctor_check_model(struct doctor *d)
{
    struct error err = {0};
    if (!settings_is_set(d->settings, "LLM_PROVIDER"))
        doctor_pass("Model", "none: reviews are evidence only");
    else if (agents_probe_model(d->settings, &err))
        doctor_pass("Model", "%s answers, and calls tools", settings_get(d->settings, "LLM_MODEL"));
    else
        doctor_fail(d, "Model", err.message,
                    "Check GLOVEBOX_LLM_URL and GLOVEBOX_LLM_API_KEY, and that GLOVEBOX_LLM_MODEL "
                    "names a model that can call tools.");
}
