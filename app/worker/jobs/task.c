#include "app/worker/jobs/task.h"

#include <inttypes.h>

#include "app/github/app/accounts.h"
#include "base/crypto.h"
#include "base/log.h"

#define FIRST_BACK_OFF_MS SECOND_MS
#define LONGEST_BACK_OFF_MS (15 * MINUTE_MS)
/* An event can come this long before GitHub's API shows what it tells of. */
#define EVENT_LAG_MS (2 * MINUTE_MS)
#define LONGEST_OUTAGE_MS (72 * HOUR_MS)

bool task_refresh(struct task *task, bool renew_lease, struct error *err)
{
    const struct worker *worker = task->worker;
    enum job_stop stop = JOB_GO_ON;
    bool held = renew_lease
                    ? jobs_hold(worker->db, &task->job, worker->options.lease_ms, &stop, err)
                    : jobs_check(worker->db, &task->job, &stop, err);
    if (stop != JOB_GO_ON)
        task->stop = stop;
    if (!held && err->kind == ERR_CLOSED)
        task->dropped = true;
    return held;
}

/* Renewing, rather than looking, gives the write a whole lease in which to land. */
static bool may_write(void *context, struct error *err)
{
    return task_refresh(context, true, err);
}

static bool is_stopping(void *context)
{
    const struct task *task = context;
    return task->dropped;
}

bool task_open_repo(struct task *task, int64_t installation_id, int64_t repository_id,
                    const char *name, struct error *err)
{
    struct github_guard guard = {may_write, is_stopping, task};
    github_repo_free(TAKE(task->repo));
    return github_repo_new(task->worker->app, installation_id, repository_id, name, guard,
                           &task->repo, err);
}

bool task_serves(const struct task *task, const char *repository, bool *out, struct error *err)
{
    struct span owner = span_before(span_of(repository), "/");
    *out = accounts_include(&task->worker->options.accounts, owner);
    return *out || github_app_is_owned_by(task->worker->app, owner, out, err);
}

bool task_locate_repo(struct task *task, struct whereabouts *out, struct error *err)
{
    return github_repo_locate(task->repo, &out->installation_id, err) &&
           task_serves(task, github_repo_name(task->repo), &out->served, err);
}

bool task_transfer_runs(struct db *db, int64_t repository_id, int64_t from, struct whereabouts to,
                        struct error *err)
{
    if (!jobs_transfer(db, repository_id, from, to.installation_id, err))
        return false;
    return to.served || jobs_cancel_all(db, repository_id, err);
}

struct fenced_change {
    struct task *task;
    task_change *change;
    void *context;
    bool finish;
};

/* The job's row is locked last, as in every other transaction, so none can deadlock. */
static bool change_if_held(struct db *db, void *context, struct error *err)
{
    const struct fenced_change *c = context;
    if (c->change && !c->change(db, c->context, err))
        return false;
    return c->finish ? jobs_finish(db, &c->task->job, err) : task_refresh(c->task, true, err);
}

bool task_commit(struct task *task, task_change *change, void *context, struct error *err)
{
    struct fenced_change c = {task, change, context, false};
    return db_transaction(task->worker->db, change_if_held, &c, err);
}

bool task_finish(struct task *task, task_change *change, void *context, struct error *err)
{
    struct fenced_change c = {task, change, context, true};
    return db_transaction(task->worker->db, change_if_held, &c, err);
}

bool task_may_try(const struct task *task, struct error *err)
{
    if (task->job.attempts <= task->worker->options.attempts)
        return true;
    return error_set(err, ERR_SYSTEM, "the worker died during each of %" PRId64 " attempts",
                     task->worker->options.attempts);
}

/* Up to a quarter more at random, so that the jobs of one outage do not return together. */
static int64_t back_off_ms(int64_t attempts)
{
    int64_t ms = MIN_OF(FIRST_BACK_OFF_MS << MIN_OF(attempts - 1, 20), LONGEST_BACK_OFF_MS);
    uint8_t jitter = 0;
    crypto_random(&jitter, sizeof jitter);
    return ms + ms * jitter / 1024;
}

/* If this fails, the job comes back when its lease runs out. */
static void postpone(struct task *task, int64_t delay_ms, bool counts)
{
    struct error err = {0};
    if (!jobs_postpone(task->worker->db, &task->job, delay_ms, counts, &err))
        log_warn("putting the job back: %s", err.message);
}

bool task_retry(struct task *task, const struct error *cause)
{
    struct error err = {0};
    if (!task_refresh(task, false, &err)) {
        log_warn("leaving the job: %s", err.message);
        if (err.kind != ERR_CLOSED)
            postpone(task, FIRST_BACK_OFF_MS, false);
        return true;
    }
    if (task->dropped) {
        log_info("leaving the job to the next worker");
        postpone(task, 0, false);
        return true;
    }
    if (cause->kind == ERR_NOT_FOUND && task->job.age_ms < EVENT_LAG_MS) {
        log_info("waiting for GitHub to catch up: %s", cause->message);
        postpone(task, MAX_OF(task->job.age_ms / 4, FIRST_BACK_OFF_MS), false);
        return true;
    }
    if (cause->kind != ERR_UNAVAILABLE)
        return false;

    /* Waiting out a rate limit is no failure, however often it takes. */
    int64_t asked_ms = task->repo ? github_retry_after_ms(task->repo)
                                  : github_app_retry_after_ms(task->worker->app);
    if (asked_ms == 0 && task->job.attempts >= task->worker->options.attempts)
        return false;
    int64_t delay_ms = asked_ms > 0 ? asked_ms : back_off_ms(task->job.attempts);
    delay_ms = MAX_OF(delay_ms, task->wait_ms);
    log_warn("trying again in %" PRId64 " s: %s", delay_ms / SECOND_MS, cause->message);
    postpone(task, delay_ms, asked_ms == 0);
    return true;
}

/* Attempts are no longer counted, so the job's age sets the pace. */
bool task_wait_out_outage(struct task *task, const struct error *cause)
{
    int64_t age_ms = task->job.age_ms;
    if (cause->kind != ERR_UNAVAILABLE || age_ms >= LONGEST_OUTAGE_MS)
        return false;
    int64_t delay_ms = MIN_OF(MAX_OF(age_ms / 4, FIRST_BACK_OFF_MS), LONGEST_BACK_OFF_MS);
    log_warn("waiting out an outage, for %" PRId64 " s: %s", delay_ms / SECOND_MS, cause->message);
    postpone(task, delay_ms, false);
    return true;
}
