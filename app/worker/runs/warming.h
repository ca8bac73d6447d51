/* warming.h: has a base branch's layers built and its checks run, by processes that are told of
 * no pull request. */
#pragma once

#include "app/protocol/request.h"
#include "app/worker/jobs/task.h"
#include "webhooks/event.h"

/* Whether the review may have its base built and kept. The tip of another pull request's
 * branch, or of a merge queue, is not the maintainers' code. */
bool warming_suits(struct task *task, const struct review_request *review);

/* Builds what that review wants, and shows its progress on the check unless that is 0.
 * A failure is only logged: the review then starts cold. */
void warming_run(struct task *task, const struct review_request *review, int64_t check_id);

/* Takes the job of a push to the default branch one step on: first to the back of the reviews'
 * queue, and from there, once this worker has no review, to its end. */
MUST_USE bool warming_on_push(struct task *task, const struct event *push, struct error *err);
