/* reviewer.h: one agent's reading of one part of the change. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/coverage.h"
#include "app/review/agents/roles.h"

/* What the agents of one review share. */
struct agent_pass {
    const struct team *team;
    const struct reviewers *agents;
    struct candidates *candidates;
    struct coverage *coverage;
};

/* Has that agent review the part, if it gives it anything to do. Each finding is proved as
 * it is made. A failure makes the review partial. Any thread may call. */
void reviewer_read(const struct agent_pass *pass, size_t agent_index, struct part part);
