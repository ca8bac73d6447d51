/* repair.h: has a model mend a plan that does not work on base.
 *
 * Its result is kept for other pull requests, so the model sees nothing of this one: no text,
 * and no commit in any VM. It cannot change the checks, and its word counts for nothing. The host
 * keeps its plan only after running the suite in a fresh VM, and seeing it notice a fault. */
#pragma once

#include "app/review/checks/choice.h"

/* May replace *choice with a repaired one. Any conversation goes into the `agents` and `usage`
 * of `log`, which starts empty. Whatever goes wrong becomes advice on the record. */
void repair_plan(struct choice **choice, struct report *log);

/* Moves those into a report whose own are final. */
void repair_report(struct report *log, struct report *report);
