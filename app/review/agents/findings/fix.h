/* fix.h: trying a suggestion or a patch before anyone is offered it. */
#pragma once

#include "app/review/agents/findings/candidate.h"
#include "app/review/agents/model/team.h"

/* Applies the finding's fix in a fresh VM, in TIER_TASK. It is withheld unless the project
 * builds, its services start, no check breaks, and a reproducer that proved the fault now
 * passes. Adds the outcome to `out`, for a model, unless that is NULL. */
void fix_try(const struct team *team, struct candidate *candidate, struct buf *out);
