/* planner.h: has the planner in guest/plan work out a plan for each side.
 * The checks are those of the base branch's tip. The steps follow each side's own files. */
#pragma once

#include "app/protocol/plan.h"
#include "app/review/context/review.h"

struct planner_options {
    bool workflows; /* or else only manifests are read */
    json_t *cell;   /* of the config's matrix, whose versions are held to exactly; or NULL */
    const struct config *amendment; /* as amendment.h has it; or NULL */
};

/* Fills in a plan for each side, for the caller to free. Call it holding no VM: it starts its
 * own, in TIER_TASK. */
MUST_USE bool planner_run(const struct review *review, const struct planner_options *wanted,
                          struct plan *out[static 2], struct error *err);

/* Learns where the registries are, for a plan that is about to be run. It may start a VM. */
MUST_USE bool planner_find_registries(const struct review *review, struct error *err);
