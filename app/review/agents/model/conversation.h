/* conversation.h: one conversation with the model, in a VM of its own. */
#pragma once

#include "app/review/agents/model/team.h"
#include "app/review/agents/model/transcript.h"

struct conversation_spec {
    const char *purpose; /* of the VM */
    struct transcript *transcript;
    struct part part;
    struct span role;     /* follows the briefing */
    bool may_use_reserve; /* see meter_start() */

    /* The tool that sets this role apart, or NULL, and what runs it. The time
     * that takes is not the model's, and is not charged to it. An error is for
     * the model to read. */
    const char *tool;
    bool (*use_tool)(void *context, const json_t *arguments, struct buf *out, struct error *err);
    void *context;
    bool ends_with_tool; /* it must be used, and its first success ends the talk */
};

/* Waits for a VM in TIER_AGENT. Appends the model's last words to `answer`,
 * which may be NULL. ERR_TOO_BIG if the part does not fit the model's context. */
MUST_USE bool conversation_run(const struct team *team, const struct conversation_spec *spec,
                               struct buf *answer, struct error *err);
