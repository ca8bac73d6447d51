/* request.h: makes a run's request for a review process. */
#pragma once

#include "app/github/app/pulls.h"
#include "app/worker/jobs/task.h"

/* All that is kept in the run's record. `pull` is NULL for a merge queue. The
 * tip of the base branch and the merge base are asked for afresh each time. */
MUST_USE bool request_describe(struct task *task, const struct run *run,
                               const struct github_pull *pull, struct review_request **out,
                               struct error *err);

/* run->request, with the token and what earlier reviews left. */
MUST_USE bool request_complete(struct task *task, const struct run *run, const char *token,
                               struct review_request **out, struct error *err);

/* Gives it what is left of the day's tokens. */
MUST_USE bool request_add_budget(const struct worker *worker, int64_t repository_id,
                                 struct review_request *request, struct error *err);
