/* sitting.h: the findings that one conversation of the sceptic judges, and what it is shown. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/team.h"

#define SITTING_MAX_FINDINGS 12

/* Verdicts come in side by side. So of another sitting's finding, only what never changes is
 * read: its place, its words and its agent. */
struct sitting {
    const struct team *team;
    const struct candidates *candidates;
    const bool *standing; /* by index, as the round began */

    size_t indices[SITTING_MAX_FINDINGS]; /* rising. The sceptic's numbers are one more */
    bool judged[SITTING_MAX_FINDINGS];
    size_t count;
};

/* The sceptic's role, the findings, their code and their siblings, for the caller to free. */
NONNULL_RESULT char *sitting_describe(const struct sitting *sitting);
