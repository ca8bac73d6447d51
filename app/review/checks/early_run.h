/* early_run.h: a check's first run on head, made while `build` is still running.
 *
 * Go's `build` only fills a cache for later forks. The check does without it, and would link
 * everything again after it. From a kept base, little is compiled twice. */
#pragma once

#include "app/review/checks/check.h"
#include "app/review/checks/choice.h"

struct early_run;

/* NULL if the check may need something of `build` or `services`, or would not gain. Borrows both.
 */
struct early_run *early_run_start(const struct choice *choice, const struct check *check);

/* Frees the run, which may be NULL. With a `head`, which takes that `build` has passed, it
 * first waits a while for a result, and adds that. */
void early_run_finish(struct early_run *run, struct tally *head);
