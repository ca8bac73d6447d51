#include "app/worker/runs/request.h"

#include <inttypes.h>
#include <string.h>

#include "app/github/app/owner_config.h"
#include "app/store/work/pulls.h"
#include "app/store/work/spend.h"
#include "app/worker/runs/comeback.h"
#include "app/worker/runs/remarks.h"
#include "base/log.h"

#define OWNER_CONFIG_MAX_BYTES (64 * KIB)

static struct request_pull *describe_pull(const struct github_pull *pull)
{
    struct request_pull *out = xcalloc(1, sizeof *out);
    *out = (struct request_pull){
        .number = pull->number,
        .title = xstrdup(pull->title),
        .body = xstrdup(pull->body),
        .author = xstrdup(pull->author),
        .head_ref = xstrdup(pull->head_ref),
        .base_ref = xstrdup(pull->base_ref),
        .draft = pull->draft,
        .fork = pull->fork,
    };
    for (size_t i = 0; i < pull->labels.len; i++)
        strlist_add(&out->labels, pull->labels.items[i]);
    return out;
}

/* GitHub's merge base saves a clone of the history. Without it, git finds one in a guest. */
static bool add_base(struct github_repo *repo, const char *branch, struct review_request *request,
                     struct error *err)
{
    char tip[GITHUB_SHA_SIZE], merge_base[GITHUB_SHA_SIZE];
    if (!github_branch_tip(repo, branch, tip, err))
        return error_wrap(err, "finding the base branch");
    request->base_tip = xstrdup(tip);

    struct error failure = {0};
    if (github_merge_base(repo, tip, request->head, merge_base, &failure))
        request->merge_base = xstrdup(merge_base);
    else
        log_info("leaving the merge base to git: %s", failure.message);
    return true;
}

static bool add_default_branch(struct github_repo *repo, const struct github_pull *pull,
                               struct review_request *request, struct error *err)
{
    char tip[GITHUB_SHA_SIZE];
    if (strcmp(pull->base_ref, pull->default_ref) == 0)
        return true;
    if (!github_branch_tip(repo, pull->default_ref, tip, err))
        return error_wrap(err, "finding the default branch");
    request->default_tip = xstrdup(tip);
    return true;
}

static bool add_pull(const struct task *task, const struct run *run, const struct github_pull *pull,
                     struct review_request *request, struct error *err)
{
    request->pull = describe_pull(pull);
    if (!run->spec.commanded &&
        worker_options_is_dependency_bot(&task->worker->options, pull->author))
        request->evidence_only = xstrdup("A dependency bot opened this pull request.");
    return add_base(task->repo, pull->base_ref, request, err) &&
           add_default_branch(task->repo, pull, request, err);
}

static bool add_merge_group(struct github_repo *repo, const struct run *run,
                            struct review_request *request, struct error *err)
{
    request->evidence_only = xstrdup("This commit belongs to a merge queue.");
    if (run->spec.base_ref != NULL)
        return add_base(repo, run->spec.base_ref, request, err);
    request->base_tip = codec_optional(run->spec.base);
    request->merge_base = codec_optional(run->spec.base);
    return true;
}

static bool add_owner_config(struct github_repo *repo, struct review_request *request,
                             struct error *err)
{
    AUTO_BUF text = BUF_INIT(OWNER_CONFIG_MAX_BYTES);
    if (!github_owner_config(repo, &text, err))
        return false;
    if (text.len > 0)
        request->owner_config = codec_text(buf_span(&text));
    return true;
}

bool request_add_budget(const struct worker *worker, int64_t repository_id,
                        struct review_request *request, struct error *err)
{
    bool fork = request->pull != NULL && request->pull->fork;
    int64_t allowed = fork ? worker->options.daily_fork_tokens : worker->options.daily_tokens;
    int64_t spent = 0;
    if (!spend_today(worker->db, repository_id, fork, &spent, err))
        return false;
    int64_t left = allowed - spent;

    /* One stranger must not use up what all of them share. */
    if (fork && !request->commanded) {
        if (!spend_today_by(worker->db, repository_id, request->pull->author, &spent, err))
            return false;
        left = MIN_OF(left, worker->options.daily_author_tokens - spent);
    }
    request->has_token_budget = true;
    request->token_budget = MAX_OF(left, 0);
    return true;
}

static enum request_kind kind_of(const struct run *run)
{
    if (run->kind == RUN_ASK)
        return REQUEST_ASK;
    return run->kind == RUN_COMMAND ? REQUEST_RUN : REQUEST_REVIEW;
}

bool request_describe(struct task *task, const struct run *run, const struct github_pull *pull,
                      struct review_request **out, struct error *err)
{
    AUTO(review_request) request = xcalloc(1, sizeof *request);
    *request = (struct review_request){
        .kind = kind_of(run),
        .text = codec_optional(run->spec.text),
        .run_id = xstrdup(run->id),
        .delivery = xstrdup(task->job.delivery),
        .cache_key = xasprintf("%" PRId64, run->repository_id),
        .head = xstrdup(run->head),
        .commanded = run->spec.commanded,
        .agent = codec_optional(run->spec.agent),
        .may_retry =
            comeback_has_attempts(&run->spec, task->job.attempts, task->worker->options.attempts),
    };
    bool has_base = pull ? add_pull(task, run, pull, request, err)
                         : add_merge_group(task->repo, run, request, err);
    if (!has_base || !add_owner_config(task->repo, request, err))
        return false;
    if (!request_add_budget(task->worker, run->repository_id, request, err))
        return false;

    /* Last, since the calls above may have followed a rename. */
    request->repository = xstrdup(github_repo_name(task->repo));
    request->source = (struct request_source){
        .url = xstrdup(github_repo_git_url(task->repo)),
        .api_url = xstrdup(github_repo_api_url(task->repo)),
        .user = xstrdup(GITHUB_GIT_USER),
    };
    *out = TAKE(request);
    return true;
}

bool request_complete(struct task *task, const struct run *run, const char *token,
                      struct review_request **out, struct error *err)
{
    AUTO(history) history = NULL;
    struct pull_key key = {run->repository_id, run->pull_number};
    bool needs_history = run->kind == RUN_REVIEW || run->kind == RUN_ASK;
    if (needs_history && !pulls_get_history(task->worker->db, key, &history, err))
        return false;
    if (run->spec.full)
        history_forget_coverage(history);

    *out = xcalloc(1, sizeof **out);
    codec_copy(&review_request_shape, run->request, *out);
    (*out)->source.token = xstrdup(token);
    (*out)->earlier = TAKE(history);
    remarks_add(task, run->repository_id, *out);
    return true;
}
