#include "app/worker/runs/run_check.h"

#include <inttypes.h>
#include <string.h>

#include "app/github/app/pulls.h"
#include "app/render/headline.h"
#include "app/worker/publish/publish.h"

bool run_has_check(const struct run *run)
{
    return run->kind == RUN_REVIEW || run->kind == RUN_MERGE;
}

/* One that is not on record may still have been made, just before a crash. *id is 0 for none. */
static bool find(struct task *task, const struct run *run, int64_t *id, struct error *err)
{
    if (!runs_get_check(task->worker->db, run->id, id, err))
        return false;
    return *id != 0 || github_check_find(task->repo, run->head, run->id, id, err);
}

static bool create(struct task *task, const struct run *run, int64_t after, int64_t *id,
                   struct error *err)
{
    return github_check_queue(task->repo, run->head, run->id, after, id, err) &&
           runs_set_check(task->worker->db, run->id, *id, err);
}

/* Anyone can open a pull request with a queue's commit, and a newer check would overrule the
 * queue's. Once the commit has left the queue, it is a head like any other. */
static bool yields_to_queue(struct task *task, const struct run *run, bool *out, struct error *err)
{
    AUTO_RUN merge = {0};
    if (run->kind == RUN_REVIEW &&
        !runs_latest_of_commit(task->worker->db, RUN_MERGE, run->repository_id, run->head, &merge,
                               err))
        return false;
    *out = merge.id[0] && merge.state != RUN_CANCELLED && !merge.spec.dequeued;
    /* The event that tells of its leaving may have been lost. */
    return !*out || run_is_active(&merge) || github_is_in_queue(task->repo, run->head, out, err);
}

/* *id is left alone if the run may make no check. */
static bool create_if_free(struct task *task, const struct run *run, int64_t after, int64_t *id,
                           struct error *err)
{
    bool yields = false;
    return yields_to_queue(task, run, &yields, err) &&
           (yields || create(task, run, after, id, err));
}

/* *id is 0 if the run has no check and may make none. */
static bool find_or_create(struct task *task, const struct run *run, int64_t *id, struct error *err)
{
    if (!runs_get_check(task->worker->db, run->id, id, err))
        return false;
    return *id != 0 || create_if_free(task, run, 0, id, err);
}

bool run_check_queue(struct task *task, const struct run *run, struct error *err)
{
    /* A draft cannot be merged, and gets no mark unless its review starts. */
    int64_t id = 0;
    return (run->spec.draft && !run->spec.commanded) || find_or_create(task, run, &id, err);
}

bool run_check_begin(struct task *task, const struct run *run, int64_t *id, struct error *err)
{
    return find_or_create(task, run, id, err) &&
           (*id == 0 || github_check_begin(task->repo, *id, err));
}

/* Another run on the same commit, which does not let it pass. */
struct objection {
    enum github_conclusion conclusion; /* success for none */
    int64_t pull_number;               /* 0 for a merge queue */
};

/* A report is stored before it is published, so of two runs that end together, at least
 * one sees the other's. */
static enum github_conclusion conclusion_of(const struct run *run)
{
    bool was_stopped = run->state == RUN_CANCELLED || run->state == RUN_SUPERSEDED;
    if (was_stopped && run->kind == RUN_MERGE)
        return GITHUB_SKIPPED;
    if (was_stopped || run->report == NULL)
        return GITHUB_ACTION_REQUIRED;
    if (run->report->skipped == SKIP_DRAFT)
        return GITHUB_SKIPPED;
    return publish_conclusion(run->report, run->kind == RUN_MERGE);
}

static bool still_has_head(struct task *task, int64_t pull_number, const char *head, bool *out,
                           struct error *err)
{
    AUTO_GITHUB_PULL pull = {0};
    *out = false;
    if (!github_get_pull(task->repo, pull_number, &pull, err))
        return err->kind == ERR_NOT_FOUND;
    *out = pull.open && strcmp(pull.head_sha, head) == 0;
    return true;
}

static bool find_objection(struct task *task, const struct strlist *others, struct objection *out,
                           struct error *err)
{
    for (size_t i = 0; i < others->len && github_conclusion_passes(out->conclusion); i++) {
        AUTO_RUN other = {0};
        if (!runs_get(task->worker->db, others->items[i], &other, err))
            return false;
        enum github_conclusion conclusion = conclusion_of(&other);
        bool objects = !github_conclusion_passes(conclusion);
        if (objects && other.kind == RUN_REVIEW &&
            !still_has_head(task, other.pull_number, other.head, &objects, err))
            return false;
        if (objects)
            *out = (struct objection){conclusion, other.pull_number};
    }
    return true;
}

/* A pull request may have no run for its head: it is older than the App or than our records,
 * or its event has yet to come. */
static bool find_unreviewed(struct task *task, const struct run *run, struct objection *out,
                            struct error *err)
{
    AUTO_FREE int64_t *numbers = NULL;
    size_t count = 0;
    if (!github_pulls_with_head(task->repo, run->head, &numbers, &count, err))
        return false;
    for (size_t i = 0; i < count && github_conclusion_passes(out->conclusion); i++) {
        if (numbers[i] == run->pull_number)
            continue;
        AUTO_RUN last = {0};
        if (!runs_latest_review(task->worker->db, run->repository_id, numbers[i], run->head, &last,
                                err))
            return false;
        bool objects = !span_is(span_of(last.head), run->head);
        if (objects && !still_has_head(task, numbers[i], run->head, &objects, err))
            return false;
        if (objects)
            *out = (struct objection){GITHUB_ACTION_REQUIRED, numbers[i]};
    }
    return true;
}

static bool show(struct task *task, const struct run *run, int64_t id, const struct report *report,
                 struct objection objection, struct error *err)
{
    if (github_conclusion_passes(objection.conclusion))
        return publish_check(task->repo, id, report, run->kind == RUN_MERGE, err);

    AUTO_FREE char *other = objection.pull_number == 0
                                ? xstrdup("the merge queue")
                                : xasprintf("pull request %" PRId64, objection.pull_number);
    AUTO_FREE char *title = xasprintf("This commit has not passed in %s", other);
    struct headline own = headline_of(report);
    AUTO_FREE char *detail = xasprintf(
        "A check belongs to a commit, and this one is also the head of %s. Once that has "
        "passed or is closed, this passes. The result for pull request %" PRId64 " alone: %s.",
        other, run->pull_number, own.title);
    return github_check_conclude(task->repo, id, objection.conclusion, title, detail, err);
}

bool run_check_conclude(struct task *task, const struct run *run, const struct report *report,
                        struct error *err)
{
    int64_t id = 0, newest = 0;
    bool is_draft = report->skipped == SKIP_DRAFT;
    if (!(is_draft ? find(task, run, &id, err) : find_or_create(task, run, &id, err)))
        return false;
    if (id == 0)
        return true;

    /* Anyone can open a pull request with a queue's commit, and must not stall it that way. */
    struct objection objection = {.conclusion = GITHUB_SUCCESS};
    bool may_be_held =
        run->kind == RUN_REVIEW && github_conclusion_passes(publish_conclusion(report, false));
    /* In this order, so that a run which is added in between is seen by one of the two. */
    if (may_be_held && !find_unreviewed(task, run, &objection, err))
        return false;
    AUTO_STRLIST others = {0};
    if (!runs_sharing_commit(task->worker->db, run->repository_id, run->pull_number, run->head,
                             &others, &newest, err))
        return false;
    if (may_be_held && !find_objection(task, &others, &objection, err))
        return false;
    if (!show(task, run, id, report, objection, err))
        return false;

    /* Another's check has come since ours, so only a new one can have the last word. */
    if (newest < id || is_draft)
        return true;
    return create_if_free(task, run, newest, &id, err) &&
           show(task, run, id, report, objection, err);
}

/* A commit that has no check needs none to hold it back. */
static bool show_pause(struct task *task, const struct run *run, struct error *err)
{
    int64_t any = 0, id = 0;
    if (!github_check_find(task->repo, run->head, NULL, &any, err))
        return false;
    if (any == 0)
        return true;
    if (!find_or_create(task, run, &id, err))
        return false;
    return id == 0 ||
           github_check_conclude(task->repo, id, GITHUB_ACTION_REQUIRED, "Paused",
                                 "The last result no longer holds, and reviews are paused.", err);
}

bool run_check_cancel(struct task *task, const struct run *run, struct error *err)
{
    int64_t id = 0;
    if (run->spec.paused)
        return show_pause(task, run, err);
    if (!find(task, run, &id, err))
        return false;
    const char *title = task->stop == JOB_SUPERSEDED ? "Superseded by a later review" : "Cancelled";
    return id == 0 || github_check_conclude(task->repo, id, GITHUB_CANCELLED, title, NULL, err);
}
