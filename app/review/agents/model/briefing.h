/* briefing.h: what a model is told before it hears its role.
 * It is the same for every agent, so that a server caches it once. */
#pragma once

#include "app/review/agents/model/team.h"

/* Guidance, the description, the evidence and the list of files. Needs all of
 * the team but its background. The caller frees it. */
NONNULL_RESULT char *briefing_background(const struct team *team, const struct diff *scope,
                                         const struct report *so_far);

/* The background and the diff of one part. The caller frees it. */
NONNULL_RESULT char *briefing_for_part(const struct team *team, struct part part);
