#include "app/worker/runs/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "app/store/work/pulls.h"
#include "app/store/work/spend.h"

static json_t *describe_source(const struct github_repo *repo)
{
    json_t *source = json_object();
    json_put_str(source, "url", github_repo_git_url(repo));
    json_put_str(source, "api_url", github_repo_api_url(repo));
    json_put_str(source, "user", GITHUB_GIT_USER);
    return source;
}

static json_t *describe_pull(const struct github_pull *pull)
{
    json_t *out = json_object();
    json_put_int(out, "number", pull->number);
    json_put_str(out, "title", pull->title);
    json_put_str(out, "body", pull->body);
    json_put_str(out, "author", pull->author);
    json_put(out, "labels", json_from_strlist(&pull->labels));
    json_put_str(out, "head_ref", pull->head_ref);
    json_put_str(out, "base_ref", pull->base_ref);
    json_put_bool(out, "draft", pull->draft);
    json_put_bool(out, "fork", pull->fork);
    return out;
}

static bool add_pull(struct github_repo *repo, const struct run *run,
                     const struct github_pull *pull, json_t *request, struct error *err)
{
    char tip[GITHUB_SHA_SIZE], merge_base[GITHUB_SHA_SIZE];
    if (!github_branch_tip(repo, pull->base_ref, tip, err))
        return error_wrap(err, "finding the base branch");
    if (!github_merge_base(repo, tip, run->head, merge_base, err))
        return error_wrap(err, "finding the merge base");
    json_put_str(request, "base_tip", tip);
    json_put_str(request, "merge_base", merge_base);
    json_put(request, "pull", describe_pull(pull));
    if (pull->author_is_bot && !json_true_at(run->orders, "commanded"))
        json_put_str(request, "evidence_only", "A bot opened this pull request.");
    return true;
}

static void add_merge_group(const struct run *run, json_t *request)
{
    json_put_str(request, "base_tip", json_str_at(run->orders, "base"));
    json_put_str(request, "merge_base", json_str_at(run->orders, "base"));
    json_put_str(request, "evidence_only", "This commit belongs to a merge queue.");
}

static bool add_budget(const struct worker *worker, const struct run *run, json_t *request,
                       struct error *err)
{
    bool fork = json_true_at(request, "pull.fork");
    int64_t allowed = fork ? worker->options.daily_fork_tokens : worker->options.daily_tokens;
    int64_t spent = 0;
    if (!spend_today(worker->db, run->repository_id, fork, &spent, err))
        return false;
    json_put_int(request, "token_budget", MAX_OF(allowed - spent, 0));
    return true;
}

bool request_describe(struct task *task, const struct run *run, const struct github_pull *pull,
                      json_t **out, struct error *err)
{
    char cache_key[32];
    snprintf(cache_key, sizeof cache_key, "%" PRId64, run->repository_id);

    AUTO_JSON request = json_object();
    json_put_str(request, "kind", run_kind_name(run->kind == RUN_MERGE ? RUN_REVIEW : run->kind));
    json_put_str(request, "run_id", run->id);
    json_put_str(request, "delivery", task->job.delivery);
    json_put_str(request, "cache_key", cache_key);
    json_put_str(request, "head", run->head);
    json_put_str(request, "text", json_str_at(run->orders, "text"));
    json_put_str(request, "agent", json_str_at(run->orders, "agent"));
    json_put_bool(request, "commanded", json_true_at(run->orders, "commanded"));
    if (!pull)
        add_merge_group(run, request);
    else if (!add_pull(task->repo, run, pull, request, err))
        return false;
    if (!add_budget(task->worker, run, request, err))
        return false;

    json_put_str(request, "repository", github_repo_name(task->repo));
    json_put(request, "source", describe_source(task->repo));
    *out = TAKE(request);
    return true;
}

bool request_complete(struct task *task, const struct run *run, const char *token, json_t **out,
                      struct error *err)
{
    AUTO_JSON earlier = NULL;
    struct pull_key key = {run->repository_id, run->pull_number};
    if (run->kind == RUN_REVIEW && !pulls_get_earlier(task->worker->db, key, &earlier, err))
        return false;

    /* These look at the whole change again, but must not repeat a finding either. */
    if (json_true_at(run->orders, "full") || json_at(run->orders, "agent")) {
        json_object_del(earlier, "head");
        json_object_del(earlier, "file_ids");
    }

    *out = json_deep_copy(run->request);
    json_put_str(json_at(*out, "source"), "token", token);
    if (earlier)
        json_put(*out, "earlier", TAKE(earlier));
    return true;
}
