#include "app/cli/repos_try.h"

#include <inttypes.h>

#include "app/cli/local_review.h"
#include "app/github/app/owner_config.h"
#include "app/github/app/pulls.h"
#include "app/review/config/config.h"
#include "app/worker/runs/submodule_tokens.h"

static bool describe(struct github_repo *repo, int64_t repository_id, const char *tip,
                     struct review_request *request, struct error *err)
{
    AUTO_BUF defaults = BUF_INIT(CONFIG_MAX_BYTES);
    if (!github_owner_config(repo, &defaults, err))
        return false;
    *request = (struct review_request){
        .kind = REQUEST_TRY,
        .repository = xstrdup(github_repo_name(repo)),
        .source = {.url = xstrdup(github_repo_git_url(repo)),
                   .api_url = xstrdup(github_repo_api_url(repo)),
                   .user = xstrdup(GITHUB_GIT_USER)},
        .cache_key = xasprintf("%" PRId64, repository_id),
        .head = xstrdup(tip),
        .base_tip = xstrdup(tip),
        .merge_base = xstrdup(tip),
        .owner_config = defaults.len > 0 ? codec_text(buf_span(&defaults)) : NULL,
    };
    return true;
}

static bool run_with_tokens(const struct settings *settings, struct github_app *app,
                            struct github_repo *repo, struct review_request *request,
                            struct report **report, struct error *err)
{
    AUTO_GITHUB_TOKEN token = {0};
    if (!github_read_token(repo, &token, err))
        return false;
    request->source.token = xstrdup(token.secret);
    struct submodule_tokens submodules = {0};
    bool ok = submodule_tokens_issue(settings, app, request, &submodules, err) &&
              local_review_run(settings, request, false, report, err);
    submodule_tokens_revoke(repo, &submodules);
    github_token_revoke(repo, &token);
    return ok;
}

static bool try(const struct settings *settings, struct github_app *app,
                const struct github_installed *installed, struct readiness *out, struct error *err)
{
    AUTO(github_repo) repo = NULL;
    if (!github_repo_new(app, installed->installation_id, installed->id, installed->name,
                         (struct github_guard){0}, &repo, err))
        return false;
    char tip[GITHUB_SHA_SIZE];
    /* A repository with no commit gives 409. */
    if (!github_branch_tip(repo, installed->default_branch, tip, err)) {
        out->status = READINESS_EMPTY;
        return err->kind == ERR_INVALID;
    }
    out->commit = xstrdup(tip);

    AUTO(review_request) request = xcalloc(1, sizeof *request);
    AUTO(report) report = NULL;
    if (!describe(repo, installed->id, tip, request, err))
        return false;
    if (!run_with_tokens(settings, app, repo, request, &report, err))
        return false;
    if (report->plan == NULL)
        return error_set(err, ERR_INVALID, "%.*s", SPAN_ARG(span_of(report->error)));
    readiness_of_plan(report->plan, out);
    return true;
}

void repos_try(const struct settings *settings, struct github_app *app,
               const struct github_installed *installed, struct readiness *out)
{
    struct error err = {0};
    if (!try(settings, app, installed, out, &err)) {
        out->status = READINESS_ERROR;
        out->why = xstrdup(err.message);
    }
    out->at_ms = clock_unix_ms();
}
