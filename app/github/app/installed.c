#include "app/github/app/installed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "app/github/app/accounts.h"
#include "app/github/app/internal.h"
#include "base/log.h"

void github_installed_release(struct github_installed_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].default_branch);
    }
    free(list->items);
    *list = (struct github_installed_list){0};
}

static bool collect(void *array, json_t *item)
{
    json_array_append(array, item);
    return true;
}

/* The token can read names and nothing else, so it is left to expire. */
static bool list_repositories(struct github_client *as_app, int64_t installation_id, json_t *out,
                              struct error *err)
{
    AUTO_FREE char *path =
        xasprintf("/app/installations/%" PRId64 "/access_tokens", installation_id);
    AUTO_JSON wish = json_pack("{s:{s:s}}", "permissions", "metadata", "read");
    AUTO_JSON answer = NULL;
    struct github_call mint = {.method = "POST", .path = path, .body = wish};
    if (!github_call(as_app, &mint, &answer, err))
        return false;
    const char *secret = json_str_at(answer, "token");
    if (span_of(secret).len == 0)
        return error_set(err, ERR_PROTOCOL, "GitHub's answer holds no token");
    log_hide(secret);

    AUTO_GITHUB_CLIENT client = {
        .url = xstrdup(as_app->url), .http = as_app->http, .token = secret};
    client.trials[SCOPE_METADATA_READ].young_until = deadline_in(GITHUB_TOKEN_YOUNG_MS);
    struct github_call list = {.path = "/installation/repositories?per_page=100",
                               .scope = SCOPE_METADATA_READ};
    return github_list(&client, &list, "repositories", collect, out, err);
}

static bool add_installation(struct github_app *app, const struct strlist *accounts,
                             const json_t *installation, struct github_installed_list *out,
                             struct error *err)
{
    int64_t id = json_int_at(installation, "id", 0);
    struct span account = json_span_at(installation, "account.login");
    /* One on an enterprise itself has no login, and no repositories. */
    if (account.len == 0)
        return true;
    bool served = accounts_include(accounts, account);
    if (!served && !github_app_is_owned_by(app, account, &served, err))
        return false;
    bool suspended = json_str_at(installation, "suspended_at") != NULL;
    if (!served || suspended) {
        *ARRAY_PUSH(out->items, out->count) = (struct github_installed){
            .installation_id = id,
            .name = xasprintf("%.*s/*", SPAN_ARG(account)),
            .unserved = !served,
            .suspended = suspended,
        };
        return true;
    }

    AUTO_GITHUB_CLIENT as_app = github_app_client(app);
    AUTO_JSON repositories = json_array();
    if (!list_repositories(&as_app, id, repositories, err))
        return error_wrap(err, "listing the repositories of %.*s", SPAN_ARG(account));
    for (size_t i = 0; i < json_array_size(repositories); i++) {
        const json_t *repository = json_array_get(repositories, i);
        *ARRAY_PUSH(out->items, out->count) = (struct github_installed){
            .installation_id = id,
            .id = json_int_at(repository, "id", 0),
            .name = span_dup(json_span_at(repository, "full_name")),
            .default_branch = span_dup(json_span_at(repository, "default_branch")),
            .archived = json_true_at(repository, "archived"),
        };
    }
    return true;
}

static int by_name(const void *a, const void *b)
{
    const struct github_installed *left = a, *right = b;
    return strcasecmp(left->name, right->name);
}

bool github_list_installed(struct github_app *app, const struct strlist *accounts,
                           struct github_installed_list *out, struct error *err)
{
    AUTO_GITHUB_CLIENT client = github_app_client(app);
    AUTO_JSON installations = json_array();
    struct github_call call = {.path = "/app/installations?per_page=100"};
    if (!github_list(&client, &call, NULL, collect, installations, err))
        return error_wrap(err, "listing the App's installations");
    for (size_t i = 0; i < json_array_size(installations); i++) {
        if (!add_installation(app, accounts, json_array_get(installations, i), out, err))
            return false;
    }
    if (out->items != NULL)
        qsort(out->items, out->count, sizeof *out->items, by_name);
    return true;
}
