/* conversation.h: one conversation with the model, within the budget and on the record. */
#pragma once

#include "app/review/agents/model/model.h"
#include "app/review/agents/model/tool.h"
#include "app/review/agents/model/transcript.h"

struct conversation_spec {
    struct transcript *transcript;
    bool may_use_reserve; /* see meter_start() */

    /* A server caches what conversations have in common, up to the end of the briefing. */
    struct span system;
    struct span briefing;
    struct span task;

    const struct tool *tools; /* the whole table */
    enum agent_role role;

    /* Both are only handed to the tools, and may be NULL. */
    struct workbench *workbench;
    void *context;

    /* May be NULL. Adds to a tool's result what has happened elsewhere since the last one.
     * True if the model must see that before it may end. */
    bool (*add_news)(void *context, struct buf *out);
    size_t more_news_bytes; /* that it may add beyond the usual limit */
};

/* The most that add_news may add. */
#define CONVERSATION_NEWS_MAX_BYTES (4 * KIB)

/* A role with no tool to end on gives an `answer`, and any other passes NULL.
 * ERR_TOO_BIG if the briefing does not fit the model's context. */
MUST_USE bool conversation_run(const struct model *model, const struct conversation_spec *spec,
                               struct buf *answer, struct error *err);
