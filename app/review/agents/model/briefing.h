/* briefing.h: what a model is told before it hears its role. The caller frees each result. */
#pragma once

#include "app/review/agents/model/team.h"

/* Guidance, what people say of the change, the evidence and the list of files.
 * Needs all of the team but its background. */
NONNULL_RESULT char *briefing_background(const struct team *team, const struct diff *scope,
                                         const struct report *so_far);

/* Every agent on a part is shown these, so that a server caches its briefing once. */
#define BRIEFING_KINDS (FILE_CODE | FILE_LOCK | FILE_GENERATED | FILE_BINARY)

/* The background, and the diff of one part's files of BRIEFING_KINDS, with their callers. */
NONNULL_RESULT char *briefing_for_part(const struct team *team, struct part part);

/* The diff of the part's other files that are of those kinds. It may be empty. */
NONNULL_RESULT char *briefing_rest_of_part(const struct team *team, struct part part,
                                           unsigned kinds);

/* Only what it takes to know the change's purpose. */
NONNULL_RESULT char *briefing_for_sceptic(const struct team *team);

/* Adds the code around those lines, once: the file's diff, and its text where that lacks one. */
void briefing_add_places(const struct team *team, const char *path, struct places places,
                         struct buf *out);

/* Adds at most SHARE_EVIDENCE, a fence and a heading. The evidence must be settled. */
void briefing_add_evidence(const struct team *team, struct buf *out);
