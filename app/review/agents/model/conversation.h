/* conversation.h: one conversation with the model, in a VM of its own. */
#pragma once

#include "app/review/agents/model/team.h"
#include "app/review/agents/model/tool.h"
#include "app/review/agents/model/transcript.h"

struct conversation_spec {
    const char *purpose; /* of the VM */
    struct transcript *transcript;
    struct part part;
    struct span task;     /* follows the briefing */
    bool may_use_reserve; /* see meter_start() */

    const struct tool *tools; /* the whole table */
    enum agent_role role;
    void *context; /* for the role's own tools */
};

/* Waits for a VM in TIER_AGENT. A role with no tool to end on gives an `answer`, and
 * any other passes NULL. ERR_TOO_BIG if the part does not fit the model's context. */
MUST_USE bool conversation_run(const struct team *team, const struct conversation_spec *spec,
                               struct buf *answer, struct error *err);
