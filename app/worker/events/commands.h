/* commands.h: does what a maintainer asks for, in a comment or with a check's button.
 * Success has finished the job. */
#pragma once

#include "app/worker/jobs/task.h"
#include "app/worker/runs/schedule.h"
#include "webhooks/event.h"

MUST_USE bool commands_on_comment(struct task *task, const struct origin *origin,
                                  const struct event *event, struct error *err);
MUST_USE bool commands_on_rerun(struct task *task, const struct origin *origin,
                                const struct event *event, struct error *err);
