#include "app/worker/runs/copies.h"

#include <string.h>

#include "app/github/app/pulls.h"
#include "app/store/work/runs.h"
#include "app/worker/publish/publish.h"

bool copies_is_covered(struct task *task, const struct run *passed, const char *author,
                       const char *base_ref, bool *out, struct error *err)
{
    *out = false;
    if (passed->report == NULL || passed->spec.author == NULL)
        return true;
    enum github_conclusion conclusion = publish_conclusion(passed->report, false);
    bool is_same_change = span_is(span_of(passed->spec.base_ref), base_ref);
    bool is_vouched_for = conclusion == GITHUB_SUCCESS && !passed->spec.fork;
    if (!github_conclusion_passes(conclusion) || !(is_same_change || is_vouched_for))
        return true;

    /* A bot has no permission to show, but somebody has installed it. */
    if (strcmp(author, passed->spec.author) == 0 || span_ends(span_of(author), "[bot]"))
        return true;
    bool can_write = false;
    if (!github_user_can_write(task->repo, author, &can_write, err))
        return false;
    *out = !can_write;
    return true;
}

bool copies_may_give_way(const struct run *run)
{
    if (run->kind != RUN_REVIEW || run->spec.commanded || run->spec.paused)
        return false;
    return run->report == NULL || publish_conclusion(run->report, false) == GITHUB_ACTION_REQUIRED;
}

/* Whether `other` has a check, and its pull request is still as it was then. */
static bool stands(struct task *task, const struct run *other, bool *out, struct error *err)
{
    int64_t check_id = 0;
    AUTO_GITHUB_PULL pull = {0};
    *out = false;
    if (!runs_get_check(task->worker->db, other->id, &check_id, err))
        return false;
    if (!github_get_pull(task->repo, other->pull_number, &pull, err))
        return err->kind == ERR_NOT_FOUND;
    *out = check_id != 0 && pull.open && strcmp(pull.head_sha, other->head) == 0 &&
           span_is(span_of(other->spec.base_ref), pull.base_ref);
    return true;
}

bool copies_gives_way(struct task *task, const struct run *run, bool *out, struct error *err)
{
    AUTO_STRLIST others = {0};
    int64_t newest_check = 0;
    *out = false;
    if (!copies_may_give_way(run) || run->spec.author == NULL || run->spec.base_ref == NULL)
        return true;
    if (!runs_sharing_commit(task->worker->db, run->repository_id, run->pull_number, run->head,
                             &others, &newest_check, err))
        return false;
    for (size_t i = 0; i < others.len && !*out; i++) {
        AUTO_RUN other = {0};
        if (!runs_get(task->worker->db, others.items[i], &other, err))
            return false;
        if (other.state == RUN_CANCELLED || other.state == RUN_SUPERSEDED)
            continue;
        if (!copies_is_covered(task, &other, run->spec.author, run->spec.base_ref, out, err))
            return false;
        if (*out && !stands(task, &other, out, err))
            return false;
    }
    return true;
}
