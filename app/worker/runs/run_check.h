/* run_check.h: a run's check on GitHub, from queued to concluded. Each call may be repeated.
 *
 * A check belongs to a commit, not to a pull request, and the newest one counts. So a run
 * shows as queued at once, which ends an older pass. And where two pull requests have one
 * head, neither may pass it while the other does not. A merge queue's commit gets no check from
 * a pull request. */
#pragma once

#include "app/worker/jobs/task.h"

bool run_has_check(const struct run *run);

MUST_USE bool run_check_queue(struct task *task, const struct run *run, struct error *err);
MUST_USE bool run_check_begin(struct task *task, const struct run *run, int64_t *id,
                              struct error *err);
MUST_USE bool run_check_conclude(struct task *task, const struct run *run,
                                 const struct report *report, struct error *err);

/* For a task that was asked to stop. */
MUST_USE bool run_check_cancel(struct task *task, const struct run *run, struct error *err);
