/* guidance.h: what the maintainers have written for contributors and for reviews.
 * Files are from the tip of the base branch: a change may not write its own rules. */
#pragma once

#include "app/review/agents/model/team.h"

/* Adds the AGENTS.md that is nearest to each file of `scope`, and the root's guides for agents. */
void guidance_add_files(const struct team *team, const struct diff *scope, struct buf *out);

/* The first CONTRIBUTING.md, or an empty string. The caller frees it. */
NONNULL_RESULT char *guidance_for_contributors(const struct team *team);

/* Adds the config's `instructions`, and the reasons that maintainers gave for dismissals. */
void guidance_add_instructions(const struct team *team, struct buf *out);
