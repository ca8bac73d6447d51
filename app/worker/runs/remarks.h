/* remarks.h: what people have said that a review's agents should know.
 * The worker reads it, so a review's token needs no right but to read the code. */
#pragma once

#include "app/protocol/request.h"
#include "app/worker/jobs/task.h"

#define REMARKS_ISSUES_MAX 5

/* Adds the linked issues, people's comments and the maintainers' reasons for dismissals, if a
 * model may be asked. A review is worth having without them, so a failure is only logged. */
void remarks_add(struct task *task, int64_t repository_id, struct review_request *request);

/* Adds the numbers, once each, by which the text names issues of that repository, which is
 * owner/name. It takes linear time. */
void remarks_find_issues(struct span text, const char *repository, struct strlist *numbers);
