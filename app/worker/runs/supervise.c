#include "app/worker/runs/supervise.h"

#include <inttypes.h>

#include "app/github/app/checks.h"
#include "app/store/work/spend.h"
#include "app/worker/runs/request.h"
#include "app/worker/runs/runner.h"
#include "base/log.h"

#define TICK_MS 200
#define TOKEN_RETRY_MS (30 * SECOND_MS)

/* A crash may be the host's fault, or may repeat at the price of a model each time. */
#define CRASH_ATTEMPTS 3

/* More than any one reply holds, and too little to overflow a sum. */
#define MAX_SPEND INT64_C(100000000)

struct supervision {
    struct task *task;
    const struct run *run;
    struct runner *runner;
    struct github_token token;
    int64_t check_id;

    /* Spent, but not yet in the database. */
    int64_t input_tokens;
    int64_t output_tokens;
};

/* The review goes on without its check, which is found or made when it ends. */
static void on_started(struct supervision *w)
{
    struct error err = {0};
    const struct run *run = w->run;
    bool has_check = run->kind == RUN_REVIEW || run->kind == RUN_MERGE;
    if (!runs_mark_started(w->task->worker->db, run->id, &err) ||
        (has_check && !w->check_id &&
         !github_check_start(w->task->repo, run->head, run->id, &w->check_id, &err)))
        log_warn("showing that the review has started: %s", err.message);
}

static bool add_spend(struct db *db, void *context, struct error *err)
{
    const struct supervision *w = context;
    return runs_add_tokens(db, w->run->id, w->input_tokens, w->output_tokens, err) &&
           spend_add(db, w->run->repository_id, json_true_at(w->run->request, "pull.fork"),
                     w->input_tokens + w->output_tokens, err);
}

/* Not conditional on the lease: the tokens are paid for, whoever holds the job. */
static void store_spend(struct supervision *w)
{
    struct error err = {0};
    if (w->input_tokens + w->output_tokens == 0)
        return;
    if (db_transaction(w->task->worker->db, add_spend, w, &err))
        w->input_tokens = w->output_tokens = 0;
    else
        log_warn("counting tokens: %s", err.message);
}

static int64_t tokens_at(const json_t *message, const char *key)
{
    int64_t tokens = json_int_at(message, key, 0);
    return MIN_OF(MAX_OF(tokens, 0), MAX_SPEND);
}

static void on_message(struct supervision *w, const json_t *message)
{
    const char *text = json_str_at(message, "text");
    if (json_is_at(message, "type", "started")) {
        on_started(w);
    } else if (json_is_at(message, "type", "spend")) {
        w->input_tokens += tokens_at(message, "input_tokens");
        w->output_tokens += tokens_at(message, "output_tokens");
        store_spend(w);
    } else if (json_is_at(message, "type", "progress") && text && w->check_id) {
        github_check_progress(w->task->repo, w->check_id, text);
    }
}

/* The old token is left to expire, since a fetch may be using it. */
static void renew_token(struct supervision *w)
{
    AUTO_GITHUB_TOKEN fresh = {0};
    struct error err = {0};
    if (!github_read_token(w->task->repo, &fresh, &err) ||
        !runner_send_token(w->runner, fresh.secret, &err)) {
        log_warn("renewing the review's token: %s", err.message);
        w->token.renew_by = deadline_in(TOKEN_RETRY_MS);
        return;
    }
    github_token_release(&w->token);
    w->token = fresh;
    fresh = (struct github_token){0};
}

static bool crashed(const struct task *task, struct error *err)
{
    err->kind = task->job.attempts < CRASH_ATTEMPTS ? ERR_UNAVAILABLE : ERR_SYSTEM;
    return false;
}

static bool await_report(struct supervision *w, json_t **report, struct error *err)
{
    const struct task *task = w->task;
    int64_t limit_ms = task->worker->options.review_ms;
    struct deadline by = deadline_in(limit_ms);
    while (task->stop == JOB_GO_ON && !task->dropped) {
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT,
                             "the review took more than %" PRId64
                             " seconds (GLOVEBOX_WORKER_REVIEW_SECONDS)",
                             limit_ms / SECOND_MS);

        AUTO_JSON message = NULL;
        if (!runner_next(w->runner, deadline_in(TICK_MS), &message, err)) {
            if (err->kind != ERR_TIMEOUT)
                return crashed(task, err);
            if (deadline_passed(w->token.renew_by))
                renew_token(w);
        } else if (json_is_at(message, "type", "report")) {
            if (!json_str_at(message, "report.status"))
                return error_set(err, ERR_PROTOCOL, "the review's report has no status");
            *report = json_incref(json_at(message, "report"));
            return true;
        } else {
            on_message(w, message);
        }
    }
    return error_set(err, ERR_UNAVAILABLE, "the review was stopped");
}

static bool start_process(struct supervision *w, struct error *err)
{
    AUTO_JSON request = NULL;
    if (!github_read_token(w->task->repo, &w->token, err) ||
        !request_complete(w->task, w->run, w->token.secret, &request, err))
        return false;
    return runner_start(w->task->worker->settings, request, &w->runner, err) ||
           crashed(w->task, err);
}

bool supervise_review(struct task *task, const struct run *run, json_t **report, struct error *err)
{
    struct supervision w = {.task = task, .run = run};
    bool ok = start_process(&w, err) && await_report(&w, report, err);
    runner_free(w.runner);
    store_spend(&w);
    github_token_revoke(task->repo, &w.token);
    return ok;
}
