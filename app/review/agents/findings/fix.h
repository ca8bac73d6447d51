/* fix.h: trying a suggestion before anyone is offered it. */
#pragma once

#include "app/review/agents/findings/candidate.h"
#include "app/review/agents/model/team.h"

/* Applies the finding's suggestion in a fresh VM, in TIER_TASK. It is removed
 * unless the project builds, no check breaks, and a reproducer that proved the
 * fault now passes. Only with such a reproducer is the fix verified. */
void fix_try(const struct team *team, struct candidate *candidate);
