/* intake.h: moves deliveries from the inbox to the queue, without the network. */
#pragma once

#include "app/worker/jobs/task.h"

/* Takes in one delivery. *found is false if none was waiting. */
MUST_USE bool intake_next(struct worker *worker, bool *found, struct error *err);
