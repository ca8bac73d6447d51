/* copies.h: a stranger's pull request with the head of another that has passed.
 *
 * Anyone can open one, so by merely waiting it must neither hold the commit's check nor take it
 * over. It then shows the other's pass, so that pass must say something about it: it is of the
 * same change, into the same branch, or it is a success on one of the repository's own branches.
 * A copy that fails, or that a maintainer has asked for or paused, always counts. */
#pragma once

#include "app/worker/jobs/task.h"

/* Whether an open pull request by `author` into `base_ref` is such a copy of `passed`. */
MUST_USE bool copies_is_covered(struct task *task, const struct run *passed, const char *author,
                                const char *base_ref, bool *out, struct error *err);

/* Whether nothing about the run itself makes it count. */
bool copies_may_give_way(const struct run *run);

/* Whether the run is of such a copy, and so is to make no check. */
MUST_USE bool copies_gives_way(struct task *task, const struct run *run, bool *out,
                               struct error *err);
