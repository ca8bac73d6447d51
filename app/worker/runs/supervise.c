#include "app/worker/runs/supervise.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "app/github/app/checks.h"
#include "app/store/work/spend.h"
#include "app/worker/runs/request.h"
#include "app/worker/runs/run_check.h"
#include "app/worker/runs/runner.h"
#include "app/worker/runs/submodule_tokens.h"
#include "app/worker/runs/warming.h"
#include "base/log.h"

#define TICK_MS 200
#define MAX_BROKEN_SHOWN 5
#define TOKEN_RETRY_MS (30 * SECOND_MS)

/* A crash may be the host's fault, or may repeat at the price of a model each time. */
#define CRASH_ATTEMPTS 3

static atomic_uint review_count;

struct supervision {
    struct task *task;
    const struct run *run;
    struct runner *runner;
    struct github_token token;
    struct github_token *replaced;
    size_t replaced_count;
    struct submodule_tokens submodule_tokens;
    int64_t check_id;
    int64_t began_ms;
    bool wants_layers; /* the last process ended by asking for them */
    bool has_started;
    struct strlist broken; /* the checks, so far */

    /* Spent, but not yet in the database. */
    int64_t input_tokens;
    int64_t output_tokens;
};

/* If this fails, the review goes on, and its check is made when it ends. */
static void on_started(struct supervision *w)
{
    struct error err = {0};
    const struct run *run = w->run;
    if (w->has_started)
        return;
    w->has_started = true;
    bool shown = runs_mark_started(w->task->worker->db, run->id, &err);
    if (shown && run_has_check(run))
        shown = run_check_begin(w->task, run, &w->check_id, &err);
    if (!shown)
        log_warn("showing that the review has started: %s", err.message);
}

/* It stays up until the report comes, since it matters more than any progress. */
static void on_broken(struct supervision *w, const char *check)
{
    if (w->check_id == 0 || w->broken.len == MAX_BROKEN_SHOWN)
        return;
    strlist_add(&w->broken, check);
    github_check_broken(w->task->repo, w->check_id, &w->broken);
}

static bool add_spend(struct db *db, void *context, struct error *err)
{
    const struct supervision *w = context;
    const struct request_pull *pull = w->run->request->pull;
    bool fork = pull != NULL && pull->fork;
    int64_t tokens = w->input_tokens + w->output_tokens;
    if (fork && !spend_add_by(db, w->run->repository_id, pull->author, tokens, err))
        return false;
    return runs_add_tokens(db, w->run->id, w->input_tokens, w->output_tokens, err) &&
           spend_add(db, w->run->repository_id, fork, tokens, err);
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

static void revoke_tokens(struct supervision *w)
{
    github_token_revoke(w->task->repo, &w->token);
    for (; w->replaced_count > 0; w->replaced_count--)
        github_token_revoke(w->task->repo, &w->replaced[w->replaced_count - 1]);
    free(TAKE(w->replaced));
    submodule_tokens_revoke(w->task->repo, &w->submodule_tokens);
}

static void on_message(struct supervision *w, struct message *message, struct report **report)
{
    switch (message->type) {
    case MESSAGE_STARTED:
        on_started(w);
        break;
    case MESSAGE_PROGRESS:
        if (w->check_id && w->broken.len == 0)
            github_check_progress(w->task->repo, w->check_id, message->text);
        break;
    case MESSAGE_BROKEN:
        on_broken(w, message->text);
        break;
    case MESSAGE_WANTS_LAYERS:
        w->wants_layers = true;
        break;
    case MESSAGE_SPEND:
        w->input_tokens += message->input_tokens;
        w->output_tokens += message->output_tokens;
        store_spend(w);
        break;
    case MESSAGE_FETCHED:
        revoke_tokens(w);
        break;
    case MESSAGE_REPORT:
        *report = TAKE(message->report);
        break;
    }
}

/* The old token is not revoked yet, since a fetch may be using it. */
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
    *ARRAY_PUSH(w->replaced, w->replaced_count) = w->token;
    w->token = fresh;
    fresh = (struct github_token){0};
}

static bool crashed(const struct task *task, struct error *err)
{
    err->kind = task->job.attempts < CRASH_ATTEMPTS ? ERR_UNAVAILABLE : ERR_SYSTEM;
    return false;
}

static bool await_report(struct supervision *w, struct report **report, struct error *err)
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

        AUTO_MESSAGE message = {0};
        if (runner_next(w->runner, deadline_in(TICK_MS), &message, err))
            on_message(w, &message, report);
        else if (err->kind != ERR_TIMEOUT)
            return crashed(task, err);
        else if (w->token.secret != NULL && deadline_passed(w->token.renew_by))
            renew_token(w);
        if (*report != NULL || w->wants_layers)
            return true;
    }
    return error_set(err, ERR_UNAVAILABLE, "the review was stopped");
}

static bool start_process(struct supervision *w, struct error *err)
{
    AUTO(review_request) request = NULL;
    if (!github_read_token(w->task->repo, &w->token, err) ||
        !request_complete(w->task, w->run, w->token.secret, &request, err) ||
        !submodule_tokens_issue(w->task->worker->settings, w->task->worker->app, request,
                                &w->submodule_tokens, err))
        return false;
    request->cold = w->run->spec.full;
    if (w->wants_layers)
        request->waited_ms = MAX_OF(clock_monotonic_ms() - w->began_ms, 1);
    else
        request->may_wait_for_layers = warming_suits(w->task, request);
    w->wants_layers = false;
    if (!runner_start(w->task->worker->settings, request, &w->runner, err))
        return crashed(w->task, err);
    return true;
}

static bool run_process(struct supervision *w, struct report **report, struct error *err)
{
    bool ok = start_process(w, err) && await_report(w, report, err);
    runner_free(TAKE(w->runner));
    store_spend(w);
    revoke_tokens(w);
    return ok;
}

bool supervise_review(struct task *task, const struct run *run, struct report **report,
                      struct error *err)
{
    struct supervision w = {.task = task, .run = run, .began_ms = clock_monotonic_ms()};
    review_count++;
    bool ok = run_process(&w, report, err);
    if (ok && w.wants_layers) {
        warming_run(task, run->request, w.check_id);
        ok = run_process(&w, report, err);
    }
    review_count--;
    strlist_release(&w.broken);
    return ok;
}

bool supervise_has_review(void)
{
    return review_count > 0;
}
