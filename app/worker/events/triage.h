/* triage.h: acts on one event: asks GitHub how things stand, and plans runs. */
#pragma once

#include "app/worker/jobs/task.h"

/* For a job with an event. */
void triage_event(struct task *task);
