/* upkeep.h: the chores that no event asks for: fetching the deliveries that we
 * missed, and deleting what is no longer to be kept. */
#pragma once

#include "app/worker/jobs/task.h"

struct upkeep;

/* Does them on a thread of its own, at once and then from time to time. */
MUST_USE bool upkeep_start(const struct worker *worker, struct upkeep **out, struct error *err);

/* Waits for the chore in hand. */
void upkeep_free(struct upkeep *upkeep);
DEFINE_CLEANUP(upkeep)

/* Deletes this host's cached results and layers of repositories that have no run on record,
 * and layers that are too old. */
void upkeep_sweep_cache(const struct worker *worker);
