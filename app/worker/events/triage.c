#include "app/worker/events/triage.h"

#include <string.h>

#include "app/store/work/retention.h"
#include "app/worker/events/commands.h"
#include "app/worker/jobs/upkeep.h"
#include "app/worker/runs/schedule.h"
#include "app/worker/runs/warming.h"
#include "base/log.h"

/* If no event says that a suspension has ended, its runs are tried after this, and fail. */
#define SUSPENSION_MS (24 * HOUR_MS)

/* How often to read a pull request that does not yet show the push that we were told of. */
#define STALE_READS 3

struct triage {
    struct task *task;
    struct event event;
    struct origin origin;
    struct github_pull pull;
    struct error cause;
    bool served; /* its repository is known to be one that the operator serves */
};

/* A head that came and went before we looked may be the one that a maintainer
 * approved. Noting it makes the present head count as newly pushed. */
static bool note_other_head(struct db *db, const struct triage *t, struct error *err)
{
    struct pull_key key = {t->origin.repository_id, t->pull.number};
    struct pull_state state = {0};
    return strcmp(t->event.head, t->pull.head_sha) == 0 ||
           pulls_lock(db, key, t->origin.installation_id, t->event.head, t->pull.updated_ms, &state,
                      err);
}

static bool follow_pull(struct db *db, void *context, struct error *err)
{
    const struct triage *t = context;
    enum review_trigger trigger = t->task->job.redelivered ? TRIGGER_REDELIVERY
                                  : t->event.reopened      ? TRIGGER_RESUME
                                                           : TRIGGER_EVENT;
    struct pull_state state = {0};
    return note_other_head(db, t, err) && schedule_lock(db, &t->origin, &t->pull, &state, err) &&
           schedule_follow(db, &t->origin, &t->pull, state.paused, trigger, err);
}

struct sharer {
    const struct origin *origin;
    const struct github_pull *pull;
};

static bool restate(struct db *db, void *context, struct error *err)
{
    const struct sharer *s = context;
    struct pull_state state = {0};
    return schedule_lock(db, s->origin, s->pull, &state, err) &&
           schedule_restate(db, s->origin, s->pull, err);
}

/* Gives the commit's check back to the pull requests that still have it as their head.
 * `leaver` is the number of the one that no longer does, or 0 for a merge queue. */
static bool leave_commit(struct triage *t, int64_t leaver, const char *head, struct error *err)
{
    struct task *task = t->task;
    AUTO_STRLIST others = {0};
    int64_t newest_check = 0;
    if (!runs_sharing_commit(task->worker->db, t->origin.repository_id, leaver, head, &others,
                             &newest_check, err))
        return false;
    if (others.len == 0)
        return true;

    AUTO_FREE int64_t *numbers = NULL;
    size_t count = 0;
    if (!github_pulls_with_head(task->repo, head, &numbers, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        AUTO_GITHUB_PULL pull = {0};
        if (!github_get_pull(task->repo, numbers[i], &pull, err) ||
            !task_commit(task, restate, &(struct sharer){&t->origin, &pull}, err))
            return false;
    }
    return true;
}

static bool triage_pull(struct triage *t, struct error *err)
{
    struct task *task = t->task;
    if (!github_get_pull(task->repo, t->event.pull_number, &t->pull, err))
        return false;

    if (t->pull.updated_ms < t->event.updated_ms)
        return error_set(err, ERR_NOT_FOUND,
                         "the pull request is shown as it was before the event");
    /* Within one second, either the API lags behind the event, or the push has been undone since.
     */
    if (strcmp(t->pull.head_sha, t->event.before) == 0 &&
        task->job.attempts < MIN_OF(STALE_READS, task->worker->options.attempts))
        return error_set(err, ERR_UNAVAILABLE, "the pull request does not show the push yet");

    const char *left = t->event.before[0] || t->pull.open ? t->event.before : t->event.head;
    if (left[0] == '\0')
        return task_finish(task, follow_pull, t, err);
    /* Its own runs are stopped first, so that they do not have the last word. */
    return task_commit(task, follow_pull, t, err) && leave_commit(t, t->pull.number, left, err) &&
           task_finish(task, NULL, NULL, err);
}

struct removal {
    int64_t repository_id;
    int64_t from;
    struct whereabouts to;
};

/* A run that is under way goes with its repository, since it has a check to conclude. */
static bool forget_repository(struct db *db, void *context, struct error *err)
{
    const struct removal *r = context;
    if (r->to.installation_id && !task_transfer_runs(db, r->repository_id, r->from, r->to, err))
        return false;
    return retention_forget(db, r->from, r->repository_id, err);
}

/* By the time that we hear of it, the repository may be back. */
static bool triage_removal(struct triage *t, const struct event_repository *removed,
                           struct error *err)
{
    struct task *task = t->task;
    struct removal r = {.repository_id = removed->id, .from = t->event.installation_id};
    bool held = false;
    if (!retention_holds(task->worker->db, r.from, r.repository_id, &held, err))
        return false;
    if (!held)
        return true;
    if (!task_open_repo(task, r.from, r.repository_id, removed->name, err) ||
        !task_locate_repo(task, &r.to, err))
        return false;
    bool is_back = r.to.installation_id == r.from;
    return is_back || task_commit(task, forget_repository, &r, err);
}

struct addition {
    int64_t installation_id;
    int64_t repository_id;
    struct github_head *heads;
    size_t count;
};

static bool note_heads(struct db *db, void *context, struct error *err)
{
    const struct addition *a = context;
    for (size_t i = 0; i < a->count; i++) {
        const struct github_head *head = &a->heads[i];
        struct pull_key key = {a->repository_id, head->number};
        if (!pulls_add_open_fork(db, key, a->installation_id, head->sha, head->updated_ms, err))
            return false;
    }
    return true;
}

/* A command's own comment moves `updated_at`, so that a head which is first seen then
 * would seem to be newer than the command. */
static bool triage_addition(struct triage *t, const struct event_repository *added,
                            struct error *err)
{
    struct addition a = {.installation_id = t->event.installation_id, .repository_id = added->id};
    bool served = false;
    if (!task_serves(t->task, added->name, &served, err))
        return false;
    if (!served)
        return true;
    if (!task_open_repo(t->task, a.installation_id, added->id, added->name, err))
        return false;

    bool listed = github_fork_heads(t->task->repo, &a.heads, &a.count, err);
    AUTO_FREE struct github_head *heads = a.heads;
    if (listed)
        return heads == NULL || task_commit(t->task, note_heads, &a, err);
    if (err->kind == ERR_UNAVAILABLE)
        return false;
    log_warn("noting the open pull requests of %s: %s", added->name, err->message);
    return true;
}

/* For the events that need no question to GitHub. */
static bool apply_event(struct db *db, void *context, struct error *err)
{
    const struct triage *t = context;
    const struct event *event = &t->event;
    switch (event->kind) {
    case EVENT_MERGE_REQUESTED:
        return schedule_merge(db, &t->origin, event->head,
                              &(struct run_spec){.base_ref = event->base_ref}, false, err);
    case EVENT_MERGE_DESTROYED:
        return schedule_cancel_merge(db, event->repository_id, event->head, err);
    case EVENT_SUSPENDED:
        return jobs_suspend(db, event->installation_id, SUSPENSION_MS, err);
    case EVENT_UNSUSPENDED:
        return jobs_unsuspend(db, event->installation_id, err);
    case EVENT_UNINSTALLED:
        return retention_forget(db, event->installation_id, 0, err);
    default:
        return true;
    }
}

/* The event for a suspension may come after the one for its end, and would hold every run for a
 * day. */
static bool triage_suspension(struct triage *t, struct error *err)
{
    bool suspended = false;
    return github_is_suspended(t->task->worker->app, t->event.installation_id, &suspended, err) &&
           task_finish(t->task, suspended ? apply_event : NULL, t, err);
}

static bool check_owner(struct triage *t, struct error *err)
{
    return !t->event.repository || task_serves(t->task, t->event.repository, &t->served, err);
}

static bool act(struct triage *t, struct error *err)
{
    const struct event *event = &t->event;
    if (event->repository && !t->served) {
        log_warn("ignoring %s: its owner is not in GLOVEBOX_GITHUB_ALLOWED_ACCOUNTS",
                 event->repository);
        return task_finish(t->task, NULL, NULL, err);
    }
    if (event->repository && !task_open_repo(t->task, event->installation_id, event->repository_id,
                                             event->repository, err))
        return false;
    switch (event->kind) {
    case EVENT_PULL:
        return triage_pull(t, err);
    case EVENT_COMMENT:
        return commands_on_comment(t->task, &t->origin, event, err);
    case EVENT_RERUN:
        return commands_on_rerun(t->task, &t->origin, event, err);
    case EVENT_MERGE_DESTROYED:
        return task_commit(t->task, apply_event, t, err) && leave_commit(t, 0, event->head, err) &&
               task_finish(t->task, NULL, NULL, err);
    case EVENT_PUSH:
        return warming_on_push(t->task, event, err);
    case EVENT_SUSPENDED:
        return triage_suspension(t, err);
    case EVENT_REPOSITORIES_ADDED:
        for (size_t i = 0; i < event->repository_count; i++) {
            if (!triage_addition(t, &event->repositories[i], err))
                return false;
        }
        return task_finish(t->task, NULL, NULL, err);
    case EVENT_UNINSTALLED:
    case EVENT_REPOSITORIES_REMOVED:
        for (size_t i = 0; i < event->repository_count; i++) {
            if (!triage_removal(t, &event->repositories[i], err))
                return false;
        }
        if (!task_finish(t->task, apply_event, t, err))
            return false;
        upkeep_sweep_cache(t->task->worker);
        return true;
    default:
        return task_finish(t->task, apply_event, t, err);
    }
}

static bool record_failure(struct db *db, void *context, struct error *err)
{
    const struct triage *t = context;
    const struct event *event = &t->event;
    if (event->kind == EVENT_PULL && t->served) {
        /* A commit that has a review keeps the check of that review. But with a new base, once
         * the reason for a skip has gone, or if it may be another pull request's, that check
         * would wrongly let it merge. */
        AUTO_RUN known = {0};
        if (!runs_latest_of_commit(db, RUN_REVIEW, event->repository_id, event->head, &known, err))
            return false;
        bool is_own = known.pull_number == event->pull_number && !event->reopened;
        if (!is_own || known.state == RUN_SKIPPED || event->retargeted)
            return schedule_failed_review(db, &t->origin, event->pull_number, event->head,
                                          t->cause.message, err);
    }
    return schedule_record_failure(db, &t->origin, event->pull_number, t->cause.message, err);
}

void triage_event(struct task *task)
{
    const struct job *job = &task->job;
    struct triage t = {.task = task};
    bool parsed = event_parse(job->event, buf_span(&job->payload), &t.event, &t.cause);
    t.origin = (struct origin){
        .installation_id = t.event.installation_id,
        .repository_id = t.event.repository_id,
        .repository = t.event.repository ? t.event.repository : "",
        .delivery = job->delivery,
    };

    bool done =
        parsed && check_owner(&t, &t.cause) && task_may_try(task, &t.cause) && act(&t, &t.cause);
    /* No check can show a failure until GitHub has said whose App this is. */
    bool is_put_back = !done && (task_retry(task, &t.cause) ||
                                 (!t.served && task_wait_out_outage(task, &t.cause)));
    if (!done && !is_put_back) {
        log_error("giving up on the %s event: %s", job->event, t.cause.message);
        struct error err = {0};
        if (!task_finish(task, record_failure, &t, &err))
            log_error("recording that: %s", err.message);
    }
    github_pull_release(&t.pull);
    event_release(&t.event);
}
