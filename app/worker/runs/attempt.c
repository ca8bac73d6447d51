#include "app/worker/runs/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "app/worker/publish/publish.h"
#include "app/worker/runs/comeback.h"
#include "app/worker/runs/host_paths.h"
#include "app/worker/runs/request.h"
#include "app/worker/runs/run_check.h"
#include "app/worker/runs/schedule.h"
#include "app/worker/runs/supervise.h"
#include "base/log.h"

/* A report has been paid for, so it is worth outlasting a restart of the database. */
#define STORE_PATIENCE_MS (5 * MINUTE_MS)

struct attempt {
    struct task *task;
    struct run run;
    struct github_pull pull; /* as last read */
    struct whereabouts moved_to;
};

static bool is_stopped(const struct attempt *a)
{
    return a->task->stop != JOB_GO_ON;
}

static bool save_run(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    return runs_save(db, &a->run, err);
}

static bool save_outcome(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    return runs_save(db, &a->run, err) && jobs_turn_quick(db, &a->task->job, err);
}

/* The event that tells of the change may be late, or lost. */
static bool follow_moved_pull(struct db *db, void *context, struct error *err)
{
    struct attempt *a = context;
    const struct run *run = &a->run;
    struct origin origin = {run->installation_id, run->repository_id, run->repository,
                            a->task->job.delivery};
    struct pull_state state = {0};
    if (!schedule_lock(db, &origin, &a->pull, &state, err) || !task_refresh(a->task, false, err))
        return false;
    if (is_stopped(a))
        return true;
    return schedule_follow(db, &origin, &a->pull, state.paused, TRIGGER_EVENT, err);
}

/* Reads the pull request again. A review of anything but its present head is stopped. */
static bool refresh_pull(struct attempt *a, struct error *err)
{
    struct run *run = &a->run;
    if (run->kind == RUN_MERGE)
        return task_refresh(a->task, false, err);

    github_pull_release(&a->pull);
    if (!github_get_pull(a->task->repo, run->pull_number, &a->pull, err))
        return false;
    free(run->repository);
    run->repository = xstrdup(github_repo_name(a->task->repo));

    bool moved = strcmp(a->pull.head_sha, run->head) != 0 ||
                 !span_is(span_of(run->spec.base_ref), a->pull.base_ref);
    bool is_out_of_date = !a->pull.open || (moved && run->kind == RUN_REVIEW);
    if (!is_out_of_date)
        return task_refresh(a->task, false, err);
    if (!task_commit(a->task, follow_moved_pull, a, err))
        return false;
    if (!is_stopped(a))
        a->task->stop = JOB_SUPERSEDED;
    return true;
}

static bool store_report(struct attempt *a, struct error *err)
{
    struct deadline by = deadline_in(STORE_PATIENCE_MS);
    while (!task_commit(a->task, save_outcome, a, err)) {
        if (err->kind != ERR_UNAVAILABLE || a->task->dropped || deadline_passed(by))
            return error_wrap(err, "storing the report");
        deadline_sleep(deadline_in(SECOND_MS));
    }
    a->task->job.attempts = 1;
    return true;
}

static const char *error_of(const struct report *report)
{
    return report->error ? report->error : "the review failed and gave no cause";
}

static bool make_report(struct attempt *a, struct error *err)
{
    struct run *run = &a->run;
    if (!refresh_pull(a, err))
        return false;
    if (is_stopped(a))
        return true;

    const struct github_pull *pull = run->kind == RUN_MERGE ? NULL : &a->pull;
    if (pull)
        schedule_note_pull(&run->spec, pull);
    review_request_free(TAKE(run->request));
    run->state = RUN_RUNNING;
    if (!request_describe(a->task, run, pull, &run->request, err) ||
        !task_commit(a->task, save_run, a, err))
        return false;

    log_info("starting %s of %s at %.12s", run_kind_name(run->kind), run->repository, run->head);
    AUTO(report) report = NULL;
    if (!supervise_review(a->task, run, &report, err))
        return is_stopped(a);
    host_paths_hide_in_report(a->task->worker->settings, report);

    /* The last attempt's report is kept, since it shows how far the review came. */
    if (report->status == REPORT_FAILED && report->transient &&
        a->task->job.attempts < a->task->worker->options.attempts)
        return error_set(err, ERR_UNAVAILABLE, "%s", error_of(report));
    if (run->request->may_retry && comeback_is_soon(report)) {
        a->task->wait_ms = comeback_soon_ms(report, a->task->job.attempts);
        return error_set(err, ERR_UNAVAILABLE, "a check has no result, through an outage");
    }
    run->report = TAKE(report);
    return store_report(a, err);
}

/* Under the lock, so that a dismissal either is seen here or sees the stored report. */
static bool drop_dismissed(struct db *db, void *context, struct error *err)
{
    struct attempt *a = context;
    const struct run *run = &a->run;
    struct origin origin = {run->installation_id, run->repository_id, run->repository,
                            a->task->job.delivery};
    struct pull_state state = {0};
    AUTO(history) history = NULL;
    if (!schedule_lock(db, &origin, &a->pull, &state, err) ||
        !pulls_get_history(db, (struct pull_key){run->repository_id, run->pull_number}, &history,
                           err))
        return false;
    history_drop_dismissed(history, run->report);
    return true;
}

static bool show(const struct attempt *a, const struct report *report, struct error *err)
{
    const struct run *run = &a->run;
    if (!run_has_check(run)) {
        struct command_comment to = {run->pull_number, run->spec.comment, run->spec.thread};
        return reply_with_report(a->task->repo, to, report, err);
    }
    if (run->kind == RUN_REVIEW &&
        !publish_review(a->task->repo, run->pull_number, run->head, run->id, report, err))
        return false;
    return run_check_conclude(a->task, &a->run, report, err);
}

/* Comments may be refused, as in a locked conversation, while the check can
 * still give the verdict and every finding. */
static bool show_unpublished(const struct attempt *a, struct error *err)
{
    AUTO(report) report = report_new();
    codec_copy(&report_shape, a->run.report, report);
    strlist_addf(&report->notes, "There was an error in %s.", a->run.error);
    return run_check_conclude(a->task, &a->run, report, err);
}

static bool show_error(const struct attempt *a, struct error *err)
{
    if (run_has_check(&a->run) && report_has_result(a->run.report)) {
        if (show_unpublished(a, err))
            return true;
        if (err->kind == ERR_UNAVAILABLE)
            return false;
    }
    AUTO(report) report = report_new();
    report->head = xstrdup(a->run.head);
    report_fail(report, a->run.error);
    return show(a, report, err);
}

static bool show_stop(const struct attempt *a, struct error *err)
{
    return !run_has_check(&a->run) || run_check_cancel(a->task, &a->run, err);
}

static bool remember_review(struct db *db, const struct run *run, struct error *err)
{
    struct pull_key key = {run->repository_id, run->pull_number};
    AUTO(history) history = NULL;
    if (!pulls_get_history(db, key, &history, err))
        return false;
    AUTO(history) next = history_after(history, run->report, run->head);
    return pulls_set_history(db, key, next, err);
}

static bool save_end(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    const struct run *run = &a->run;
    bool reviewed =
        run->kind == RUN_REVIEW && (run->state == RUN_COMPLETED || run->state == RUN_PARTIAL);
    if (reviewed && !remember_review(db, run, err))
        return false;
    if (reviewed && run->report->transient && !schedule_comeback(db, run, err))
        return false;
    return runs_save(db, run, err);
}

static bool finish(struct attempt *a, enum run_state state, struct error *err)
{
    struct run *run = &a->run;
    if (state == RUN_FAILED && !run->error)
        run->error = xstrdup(error_of(run->report));
    run->state = state;
    if (!task_finish(a->task, save_end, a, err))
        return false;
    if (state == RUN_FAILED)
        log_error("run failed: %s", run->error);
    else
        log_info("run %s", run_state_name(state));
    return true;
}

static enum run_state state_of_report(const struct report *report)
{
    static const enum run_state states[] = {
        [REPORT_FAILED] = RUN_FAILED,
        [REPORT_COMPLETED] = RUN_COMPLETED,
        [REPORT_PARTIAL] = RUN_PARTIAL,
        [REPORT_SKIPPED] = RUN_SKIPPED,
    };
    return states[report->status];
}

static enum run_state state_of_stop(const struct attempt *a)
{
    return a->task->stop == JOB_SUPERSEDED ? RUN_SUPERSEDED : RUN_CANCELLED;
}

static bool goes_on(const struct attempt *a)
{
    return !is_stopped(a) && !a->run.error;
}

static bool line_up(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    const struct worker_options *options = &a->task->worker->options;
    struct job_spec place = schedule_place(&a->run);
    if (!a->run.spec.commanded) {
        place.yields = worker_options_is_dependency_bot(options, a->run.spec.author);
        /* Pushes come in bursts, and labels just after the pull request. */
        place.delay_ms = MAX_OF(options->settle_ms - a->task->job.age_ms, 0);
    }
    return jobs_line_up(db, &a->task->job, &place, err);
}

static bool announce(struct attempt *a, struct error *err)
{
    if (run_has_check(&a->run) && !run_check_queue(a->task, &a->run, err))
        return false;
    return db_transaction(a->task->worker->db, line_up, a, err);
}

static bool advance(struct attempt *a, struct error *err)
{
    struct task *task = a->task;
    const struct run *run = &a->run;
    if (!task_open_repo(task, run->installation_id, run->repository_id, run->repository, err))
        return false;
    if (!task_refresh(task, false, err) || !task_may_try(task, err))
        return false;

    bool needs_report = goes_on(a) && !run->report;
    if (needs_report && task->job.queue == JOB_QUICK)
        return announce(a, err);
    if (needs_report && !make_report(a, err))
        return false;
    /* The pull request may have moved on while the review ran. */
    if (goes_on(a) && !refresh_pull(a, err))
        return false;

    bool has_findings = run->kind == RUN_REVIEW && run->report && run->report->finding_count > 0;
    if (goes_on(a) && has_findings && !task_commit(task, drop_dismissed, a, err))
        return false;

    bool has_outcome = run->report || run->error;
    if (is_stopped(a) || !has_outcome)
        return show_stop(a, err) && finish(a, state_of_stop(a), err);
    if (run->error)
        return show_error(a, err) && finish(a, RUN_FAILED, err);
    return show(a, run->report, err) && finish(a, state_of_report(run->report), err);
}

static bool save_transfer(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    return task_transfer_runs(db, a->run.repository_id, a->run.installation_id, a->moved_to, err);
}

/* A transfer shows as a refusal. The run then goes on under the new owner's installation. */
static bool advance_following_transfer(struct attempt *a, struct error *err)
{
    if (advance(a, err))
        return true;
    if (!a->task->repo || (err->kind != ERR_REFUSED && err->kind != ERR_NOT_FOUND))
        return false;

    struct error refusal = *err;
    if (!task_locate_repo(a->task, &a->moved_to, err))
        return false;
    if (!a->moved_to.installation_id || a->moved_to.installation_id == a->run.installation_id) {
        *err = refusal;
        return false;
    }
    log_info("following the transfer to %s", github_repo_name(a->task->repo));
    if (!task_commit(a->task, save_transfer, a, err))
        return false;
    a->run.installation_id = a->moved_to.installation_id;
    return advance(a, err);
}

static bool save_error(struct db *db, void *context, struct error *err)
{
    const struct attempt *a = context;
    return save_outcome(db, context, err) && jobs_postpone(db, &a->task->job, 0, false, err);
}

/* For a job that has no attempts left. The first time, its error is stored, and the job
 * gets fresh attempts to show that on GitHub. If those fail too, the run ends unshown.
 * But a check that stays in progress blocks a merge, so an outage is waited out first. */
static bool give_up(struct attempt *a, const struct error *cause, struct error *err)
{
    struct run *run = &a->run;
    if (run->error && run_has_check(run) && task_wait_out_outage(a->task, cause))
        return true;
    if (run->error) {
        log_error("cannot show the failure on GitHub: %s", cause->message);
        return finish(a, RUN_FAILED, err);
    }
    run->state = RUN_RUNNING;
    run->error = xasprintf("%s%s", run->report ? "publishing the result: " : "", cause->message);
    host_paths_hide(a->task->worker->settings, &run->error);
    return db_transaction(a->task->worker->db, save_error, a, err);
}

void attempt_run(struct task *task)
{
    struct attempt a = {.task = task};
    struct error cause = {0}, err = {0};
    bool loaded = runs_get(task->worker->db, task->job.run_id, &a.run, &cause);
    bool done = loaded && advance_following_transfer(&a, &cause);
    if (!done && !task_retry(task, &cause)) {
        bool recorded = loaded ? give_up(&a, &cause, &err) : task_finish(task, NULL, NULL, &err);
        if (!recorded)
            log_error("%s; and recording that: %s", cause.message, err.message);
    }
    github_pull_release(&a.pull);
    run_release(&a.run);
}
