/* attempt.h: takes a run from the queue until its result is on GitHub.
 *
 * The record says how far earlier attempts came, so this one goes on from there:
 *
 *   new         show its check as queued, and line up for a review process
 *   no report   run the review, and store its report
 *   a report    publish it
 *   an error    one of those failed for good: show why
 *
 * A run that was asked to stop only concludes its check, if it has one. */
#pragma once

#include "app/worker/jobs/task.h"

/* For a job with a run. */
void attempt_run(struct task *task);
