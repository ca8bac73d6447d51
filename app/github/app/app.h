/* app.h: the GitHub App: its settings, its key, and the calls made in its name.
 * app/github/api/client.h describes the errors. */
#pragma once

#include "app/github/api/client.h"
#include "app/settings/settings.h"

/* Any thread may use it. */
struct github_app;

/* Reads GITHUB_URL, GITHUB_API_URL, GITHUB_APP_ID and GITHUB_PRIVATE_KEY, and
 * tries the key. Uses no network. The settings must outlive the App. */
MUST_USE bool github_app_new(const struct settings *settings, struct github_app **out,
                             struct error *err);
void github_app_free(struct github_app *app);
DEFINE_CLEANUP(github_app)

int64_t github_app_id(const struct github_app *app);

/* Asks GitHub the first time. The slug lives as long as the App, and the
 * App's comments are by the login SLUG[bot]. */
MUST_USE bool github_app_slug(struct github_app *app, const char **out, struct error *err);

/* Whether the account owns the App. An enterprise's App can be installed only on its own
 * organizations, so each of those counts. */
MUST_USE bool github_app_is_owned_by(struct github_app *app, struct span account, bool *out,
                                     struct error *err);

MUST_USE bool github_is_suspended(struct github_app *app, int64_t installation_id, bool *out,
                                  struct error *err);

/* What is left of a wait that GitHub asked for on the App's own calls, or 0. */
int64_t github_app_retry_after_ms(struct github_app *app);

/* A webhook delivery none of whose attempts was answered with a 2xx. */
struct github_delivery {
    int64_t id; /* of its latest attempt */
    char guid[64];
    char event[64];
    unsigned attempts;
    int64_t first_ms; /* the Unix time of its first attempt */
};

typedef bool github_wanted_fn(const char *event, const char *action);

/* The wanted ones that were first tried at `since_unix_ms` or later, oldest first. Free *out.
 * All times are GitHub's, and *now_ms is when the list was asked for. A `since_unix_ms` in the
 * future counts as none. */
MUST_USE bool github_missed_deliveries(struct github_app *app, int64_t since_unix_ms,
                                       github_wanted_fn *is_wanted, struct github_delivery **out,
                                       size_t *count, int64_t *now_ms, struct error *err);

/* GitHub sends it again, later, under the same GUID. */
MUST_USE bool github_redeliver(struct github_app *app, int64_t delivery_id, struct error *err);
