/* supervise.h: runs one review process, and looks after it until it reports. */
#pragma once

#include "app/worker/jobs/task.h"

/* Starts the check once policy lets the review go ahead, counts its tokens and
 * keeps its GitHub token fresh. If it wants layers, has them built and starts it again.
 * Fails soon after the task is stopped or dropped.
 * Either way the process and its VMs are gone on return. */
MUST_USE bool supervise_review(struct task *task, const struct run *run, struct report **report,
                               struct error *err);

/* Whether any thread of this worker is in that call. */
bool supervise_has_review(void);
