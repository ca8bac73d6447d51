#include "app/github/app/repo.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/github/app/internal.h"
#include "base/log.h"
#include "base/text.h"

#define REVOKE_PAUSE_MS 500
#define RENEW_EARLY_MS (10 * MINUTE_MS)

static const struct {
    const char *permission;
    const char *level;
} scopes[SCOPE_COUNT] = {
    [SCOPE_METADATA_READ] = {"metadata", "read"},
    [SCOPE_CONTENTS_READ] = {"contents", "read"},
    [SCOPE_ISSUES_READ] = {"issues", "read"},
    [SCOPE_PULLS_READ] = {"pull_requests", "read"},
    [SCOPE_PULLS_WRITE] = {"pull_requests", "write"},
    [SCOPE_CHECKS_WRITE] = {"checks", "write"},
};

struct github_repo {
    struct github_app *app;
    int64_t installation_id;
    int64_t id;
    char *name;
    char *web_url;
    char *git_url;
    struct github_client as_app;
    struct github_client client;
    struct github_token tokens[SCOPE_COUNT];
    struct deadline next_progress;
};

static bool is_name_part(struct span part)
{
    return text_is_name(part, "-_.") && !span_is(part, ".") && !span_is(part, "..");
}

static void replace(char **field, char *value)
{
    free(*field);
    *field = value;
}

static bool set_name(struct github_repo *repo, const char *full_name, struct error *err)
{
    struct span rest = span_of(full_name);
    struct span owner;
    if (!span_take_field(&rest, '/', &owner) || !is_name_part(owner) || !is_name_part(rest))
        return error_set(err, ERR_INVALID, "a repository's name must be OWNER/NAME");
    if (span_is(span_of(repo->name), full_name))
        return true;
    replace(&repo->name, xstrdup(full_name));
    replace(&repo->web_url, xasprintf("%s/%s", github_app_web_url(repo->app), full_name));
    replace(&repo->git_url, xasprintf("%s.git", repo->web_url));
    replace(&repo->client.url, xasprintf("%s/repos/%s", repo->as_app.url, full_name));
    return true;
}

static bool take_token(struct github_repo *repo, const json_t *answer, struct github_token *out,
                       struct error *err)
{
    const char *secret = json_str_at(answer, "token");
    int64_t expires_ms = json_time_at(answer, "expires_at");
    if (span_of(secret).len == 0 || expires_ms == 0)
        return error_set(err, ERR_PROTOCOL, "GitHub's answer holds no token");
    log_hide(secret);

    /* The id is what we trust. The name that we were given may since have
     * passed to another repository. */
    const json_t *about = json_array_get(json_at(answer, "repositories"), 0);
    if (json_int_at(about, "id", 0) == repo->id &&
        !set_name(repo, json_str_at(about, "full_name"), err))
        return false;

    int64_t life_ms = expires_ms - (clock_unix_ms() + repo->as_app.clock_ahead_ms);
    github_token_release(out);
    out->secret = xstrdup(secret);
    out->trial.young_until = deadline_in(GITHUB_TOKEN_YOUNG_MS);
    out->renew_by = deadline_in(life_ms - MIN_OF(RENEW_EARLY_MS, life_ms / 2));
    return true;
}

static bool mint(struct github_repo *repo, enum github_scope scope, bool brief,
                 struct github_token *out, struct error *err)
{
    AUTO_FREE char *path =
        xasprintf("/app/installations/%" PRId64 "/access_tokens", repo->installation_id);
    AUTO_JSON wish = json_pack("{s:[I], s:{s:s}}", "repository_ids", (json_int_t)repo->id,
                               "permissions", scopes[scope].permission, scopes[scope].level);
    struct github_call call = {.method = "POST", .path = path, .body = wish, .brief = brief};
    AUTO_JSON answer = NULL;
    if (github_call(&repo->as_app, &call, &answer, err))
        return take_token(repo, answer, out, err);
    /* The installation lacks the repository or the permission, or is gone. */
    if (err->kind == ERR_INVALID || err->kind == ERR_NOT_FOUND)
        err->kind = ERR_REFUSED;
    return error_wrap(err, "asking for a token with %s: %s", scopes[scope].permission,
                      scopes[scope].level);
}

static struct token_key key_of(const struct github_repo *repo, enum github_scope scope)
{
    return (struct token_key){repo->installation_id, repo->id, scope};
}

static void drop_token(struct github_client *client, const struct github_call *call)
{
    struct github_repo *repo = client->context;
    github_token_release(&repo->tokens[call->scope]);
    tokens_drop(github_app_tokens(repo->app), key_of(repo, call->scope));
}

static bool obtain_token(struct github_repo *repo, const struct github_call *call,
                         struct error *err)
{
    struct tokens *kept = github_app_tokens(repo->app);
    struct token_key key = key_of(repo, call->scope);
    struct github_token *token = &repo->tokens[call->scope];
    if (!tokens_find(kept, key, repo->name, token)) {
        if (!mint(repo, call->scope, call->brief, token, err))
            return false;
        tokens_keep(kept, key, repo->name, token);
    }
    repo->client.trials[call->scope] = token->trial;
    return true;
}

static bool authorize(struct github_client *client, const struct github_call *call, bool stale,
                      char **out, struct error *err)
{
    struct github_repo *repo = client->context;
    const struct github_token *token = &repo->tokens[call->scope];
    if (stale)
        drop_token(client, call);
    bool has_token = token->secret != NULL && !deadline_passed(token->renew_by);
    if (!has_token && !obtain_token(repo, call, err))
        return false;
    *out = xstrdup(token->secret);
    return true;
}

/* A token is issued by the repository's id, so unlike a name it is proof. */
static bool is_in_reach(struct github_repo *repo, struct error *err)
{
    AUTO_GITHUB_TOKEN token = {0};
    return mint(repo, SCOPE_METADATA_READ, false, &token, err);
}

static void set_installation(struct github_repo *repo, int64_t id)
{
    repo->installation_id = id;
    repo->client.shared_limit_ms = tokens_limit(github_app_tokens(repo->app), id);
}

static bool follow_name(struct github_repo *repo, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/repos/%s/installation", repo->name);
    AUTO_JSON about = NULL;
    if (!github_call(&repo->as_app, &(struct github_call){.path = path}, &about, err))
        return error_wrap(err, "finding the repository's installation");
    for (size_t i = 0; i < SCOPE_COUNT; i++)
        github_token_release(&repo->tokens[i]);
    set_installation(repo, json_int_at(about, "id", 0));
    return true;
}

bool github_repo_locate(struct github_repo *repo, int64_t *installation_id, struct error *err)
{
    bool found = is_in_reach(repo, err);
    if (!found && err->kind != ERR_UNAVAILABLE)
        found = follow_name(repo, err) && is_in_reach(repo, err);
    *installation_id = found ? repo->installation_id : 0;
    return found || err->kind != ERR_UNAVAILABLE;
}

bool github_repo_new(struct github_app *app, int64_t installation_id, int64_t repository_id,
                     const char *full_name, struct github_guard guard, struct github_repo **out,
                     struct error *err)
{
    AUTO(github_repo) repo = xcalloc(1, sizeof *repo);
    repo->app = app;
    repo->id = repository_id;
    repo->as_app = github_app_client(app);
    /* A token changes nothing that anyone sees, so asking for one needs no lease. */
    repo->as_app.guard = guard;
    repo->as_app.guard.may_write = NULL;
    repo->client = (struct github_client){.http = repo->as_app.http,
                                          .guard = guard,
                                          .authorize = authorize,
                                          .on_refusal = drop_token,
                                          .context = repo};
    set_installation(repo, installation_id);
    if (!set_name(repo, full_name, err))
        return false;
    *out = TAKE(repo);
    return true;
}

/* Only a request for a token tells for certain whether the installation has a repository. */
bool github_repo_open_sibling(struct github_repo *repo, const char *name, struct github_repo **out,
                              char **branch, struct error *err)
{
    AUTO_FREE char *path =
        xasprintf("/app/installations/%" PRId64 "/access_tokens", repo->installation_id);
    AUTO_JSON wish =
        json_pack("{s:[s], s:{s:s}}", "repositories", name, "permissions", "metadata", "read");
    struct github_call call = {.method = "POST", .path = path, .body = wish};
    AUTO_JSON answer = NULL;
    if (!github_call(&repo->as_app, &call, &answer, err))
        return err->kind == ERR_INVALID;

    const json_t *about = json_array_get(json_at(answer, "repositories"), 0);
    *branch = span_dup(json_span_at(about, "default_branch"));
    return github_repo_new(repo->app, repo->installation_id, json_int_at(about, "id", 0),
                           json_str_at(about, "full_name"), repo->client.guard, out, err);
}

/* The next job need not doubt a token that has served this one. */
static void hand_on_token(struct github_repo *repo, enum github_scope scope)
{
    struct github_token *token = &repo->tokens[scope];
    if (token->secret != NULL && !token->trial.passed && repo->client.trials[scope].passed)
        tokens_note_passed(github_app_tokens(repo->app), token->secret);
    github_token_release(token);
}

void github_repo_free(struct github_repo *repo)
{
    if (repo == NULL)
        return;
    for (enum github_scope scope = 0; scope < SCOPE_COUNT; scope++)
        hand_on_token(repo, scope);
    github_app_note_sunset(repo->app, repo->client.sunset);
    github_client_release(&repo->as_app);
    github_client_release(&repo->client);
    free(repo->name);
    free(repo->web_url);
    free(repo->git_url);
    free(repo);
}

int64_t github_retry_after_ms(const struct github_repo *repo)
{
    return MAX_OF(github_limit_left_ms(&repo->client), github_limit_left_ms(&repo->as_app));
}

const char *github_repo_name(const struct github_repo *repo)
{
    return repo->name;
}

const char *github_repo_git_url(const struct github_repo *repo)
{
    return repo->git_url;
}

const char *github_repo_api_url(const struct github_repo *repo)
{
    return repo->client.url;
}

const char *github_repo_web_url(const struct github_repo *repo)
{
    return repo->web_url;
}

struct github_client *github_repo_client(struct github_repo *repo)
{
    return &repo->client;
}

int64_t github_repo_app_id(const struct github_repo *repo)
{
    return github_app_id(repo->app);
}

bool github_repo_app_slug(struct github_repo *repo, const char **out, struct error *err)
{
    return github_app_slug_by(&repo->as_app, out, err);
}

bool github_repo_progress_is_due(struct github_repo *repo, int64_t interval_ms)
{
    if (!deadline_passed(repo->next_progress))
        return false;
    repo->next_progress = deadline_in(interval_ms);
    return true;
}

bool github_read_token(struct github_repo *repo, struct github_token *out, struct error *err)
{
    return mint(repo, SCOPE_CONTENTS_READ, false, out, err);
}

void github_token_revoke(struct github_repo *repo, struct github_token *token)
{
    if (token->secret == NULL)
        return;
    AUTO_GITHUB_CLIENT client = {
        .url = xstrdup(repo->as_app.url), .http = repo->as_app.http, .token = token->secret};
    struct github_call call = {.method = "DELETE", .path = "/installation/token", .brief = true};
    struct error err = {0};
    bool revoked = github_call(&client, &call, NULL, &err);
    /* A replica may not know of a new token yet. */
    if (!revoked && err.kind != ERR_UNAVAILABLE) {
        deadline_sleep(deadline_in(REVOKE_PAUSE_MS));
        revoked = github_call(&client, &call, NULL, &err);
    }
    if (!revoked && err.kind != ERR_REFUSED)
        log_warn("cannot revoke a token: %s", err.message);
    github_token_release(token);
}
