#include "app/worker/runs/warming.h"

#include <inttypes.h>
#include <string.h>

#include "app/github/app/checks.h"
#include "app/github/app/owner_config.h"
#include "app/github/app/pulls.h"
#include "app/store/work/retention.h"
#include "app/store/work/spend.h"
#include "app/worker/runs/request.h"
#include "app/worker/runs/runner.h"
#include "app/worker/runs/submodule_tokens.h"
#include "app/worker/runs/supervise.h"
#include "base/log.h"

#define TICK_MS 200
#define LOOK_AROUND_MS (2 * SECOND_MS)
#define BUSY_DELAY_MS MINUTE_MS
#define PATIENCE_MS (30 * MINUTE_MS)
#define OWNER_CONFIG_MAX_BYTES (64 * KIB)

static bool keeps_layers(const struct worker *worker)
{
    return settings_number(worker->settings, "REVIEW_LAYER_HOURS") > 0;
}

static bool keeps_results(const struct worker *worker)
{
    return settings_number(worker->settings, "REVIEW_BASE_CACHE_HOURS") > 0;
}

bool warming_suits(struct task *task, const struct review_request *review)
{
    if (!keeps_layers(task->worker) || review->cold || review->pull == NULL)
        return false;
    if (review->default_tip == NULL)
        return true;
    bool is_proposed = true;
    struct error ignored = {0};
    return !span_starts(span_of(review->pull->base_ref), "gh-readonly-queue/") &&
           github_is_head_of_pull(task->repo, review->base_tip, &is_proposed, &ignored) &&
           !is_proposed;
}

/* A process that is told only of the base branch. */
struct errand {
    struct task *task;
    struct review_request *request; /* gets the token */
    int64_t check_id;               /* shows its progress, unless it is 0 */
    int64_t repository_id;          /* pays for the model, if it may ask one */
    struct github_token token;
    struct submodule_tokens submodule_tokens;
    bool gave_way, has_spent;
};

static bool is_busy(const struct worker *worker)
{
    bool is_waiting = false;
    struct error ignored = {0};
    return supervise_has_review() ||
           (jobs_is_review_waiting(worker->db, LOOK_AROUND_MS, &is_waiting, &ignored) &&
            is_waiting);
}

/* Layers may serve the review that has come. Results it can get by itself, beside head's. */
static bool must_give_way(const struct errand *e, struct deadline *next_look)
{
    if (!e->request->after_push || !deadline_passed(*next_look))
        return false;
    *next_look = deadline_in(LOOK_AROUND_MS);
    return is_busy(e->task->worker);
}

static void revoke_tokens(struct errand *e)
{
    github_token_revoke(e->task->repo, &e->token);
    submodule_tokens_revoke(e->task->repo, &e->submodule_tokens);
}

static bool await_end(struct errand *e, struct runner *runner, struct error *err)
{
    struct task *task = e->task;
    struct deadline by = deadline_in(task->worker->options.review_ms), next_look = deadline_in(0);
    while (task->stop == JOB_GO_ON && !task->dropped && !deadline_passed(by)) {
        AUTO_MESSAGE message = {0};
        e->gave_way = must_give_way(e, &next_look);
        if (e->gave_way)
            return error_set(err, ERR_UNAVAILABLE, "a review goes first");
        if (!runner_next(runner, deadline_in(TICK_MS), &message, err)) {
            if (err->kind != ERR_TIMEOUT)
                return false;
        } else if (message.type == MESSAGE_PROGRESS && e->check_id != 0) {
            github_check_progress(task->repo, e->check_id, message.text);
        } else if (message.type == MESSAGE_FETCHED) {
            revoke_tokens(e);
        } else if (message.type == MESSAGE_SPEND && e->request->after_push) {
            int64_t tokens = message.input_tokens + message.output_tokens;
            e->has_spent = true;
            if (!spend_add(task->worker->db, e->repository_id, false, tokens, err))
                return false;
        } else if (message.type == MESSAGE_REPORT) {
            const char *why = message.report->error;
            return why == NULL || error_set(err, ERR_INVALID, "%s", why);
        }
    }
    return error_set(err, ERR_TIMEOUT, "it was stopped");
}

static bool run_errand(struct errand *e, struct error *err)
{
    AUTO(runner) runner = NULL;
    if (!github_read_token(e->task->repo, &e->token, err))
        return false;
    e->request->source.token = xstrdup(e->token.secret);
    const struct worker *worker = e->task->worker;
    bool ok = (!e->request->after_push ||
               submodule_tokens_issue(worker->settings, worker->app, e->request,
                                      &e->submodule_tokens, err)) &&
              runner_start(worker->settings, e->request, &runner, err) && await_end(e, runner, err);
    revoke_tokens(e);
    return ok;
}

void warming_run(struct task *task, const struct review_request *review, int64_t check_id)
{
    AUTO(review_request) request = review_request_for_layers(review);
    struct error err = {0};
    log_info("warming %s at %.12s", review->repository, review->base_tip);
    if (!run_errand(&(struct errand){.task = task, .request = request, .check_id = check_id}, &err))
        log_info("no layer is kept: %s", err.message);
}

/* What this finds out, every review of the repository may use: which plan works, and its
 * results. A repair that has given way is not taken up again, since it would be paid for anew. */
static bool try_plan(struct task *task, const struct review_request *tip, int64_t repository_id,
                     bool *again, struct error *err)
{
    AUTO(review_request) request = review_request_for_layers(tip);
    request->kind = REQUEST_TRY;
    request->after_push = true;
    struct errand errand = {.task = task, .request = request, .repository_id = repository_id};
    bool ok =
        request_add_budget(task->worker, repository_id, request, err) && run_errand(&errand, err);
    *again = errand.gave_way && !errand.has_spent;
    return ok;
}

struct waiting_push {
    const struct task *task;
    const struct event *push;
    int64_t delay_ms;
};

static bool line_up(struct db *db, void *context, struct error *err)
{
    const struct waiting_push *waiting = context;
    const struct job_spec place = {.queue = JOB_REVIEW,
                                   .yields = true,
                                   .delay_ms = waiting->delay_ms,
                                   .repository_id = waiting->push->repository_id};
    return jobs_line_up(db, &waiting->task->job, &place, err);
}

static bool warm_tip(struct task *task, const struct event *push, bool *again, struct error *err)
{
    char tip[GITHUB_SHA_SIZE];
    AUTO_BUF owner_config = BUF_INIT(OWNER_CONFIG_MAX_BYTES);
    if (!github_branch_tip(task->repo, push->base_ref, tip, err))
        return false;
    /* A later push has a job of its own. */
    if (strcmp(tip, push->head) != 0)
        return true;
    if (!github_owner_config(task->repo, &owner_config, err))
        return false;

    AUTO(review_request) request = xcalloc(1, sizeof *request);
    *request = (struct review_request){
        .run_id = xstrdup("warm"),
        .delivery = xstrdup(task->job.delivery),
        .repository = xstrdup(github_repo_name(task->repo)),
        .source.url = xstrdup(github_repo_git_url(task->repo)),
        .source.api_url = xstrdup(github_repo_api_url(task->repo)),
        .source.user = xstrdup(GITHUB_GIT_USER),
        .cache_key = xasprintf("%" PRId64, push->repository_id),
        .base_tip = xstrdup(tip),
        .owner_config = owner_config.len > 0 ? codec_text(buf_span(&owner_config)) : NULL,
    };
    if (keeps_layers(task->worker))
        warming_run(task, request, 0);
    return !keeps_results(task->worker) || try_plan(task, request, push->repository_id, again, err);
}

bool warming_on_push(struct task *task, const struct event *push, struct error *err)
{
    /* A repository that has had no review may never have one. */
    bool is_reviewed = false;
    const struct worker *worker = task->worker;
    if ((keeps_layers(worker) || keeps_results(worker)) &&
        !retention_knows(worker->db, push->repository_id, &is_reviewed, err))
        return false;
    if (!is_reviewed)
        return task_finish(task, NULL, NULL, err);
    struct waiting_push waiting = {task, push, 0};
    if (task->job.queue == JOB_QUICK)
        return db_transaction(worker->db, line_up, &waiting, err);

    struct error why = {0};
    bool again = is_busy(worker);
    if (!again && !warm_tip(task, push, &again, &why)) {
        if (task->dropped)
            return error_set(err, ERR_UNAVAILABLE, "%s", why.message);
        log_info("%s is not fully warm: %s", push->repository, why.message);
    }
    if (!again || task->job.age_ms > PATIENCE_MS)
        return task_finish(task, NULL, NULL, err);
    waiting.delay_ms = BUSY_DELAY_MS;
    return db_transaction(worker->db, line_up, &waiting, err);
}
