/* reviewer.h: an agent that looks for one kind of fault. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/coverage.h"
#include "app/review/agents/model/workbench.h"

struct reviewer {
    const char *name;
    size_t index; /* among the review's agents */
    struct span prompt;
    unsigned kinds; /* of file that give it something to do */
    struct transcript *transcript;
};

/* False if there is no prompt and no built-in agent of that name. It borrows
 * both strings. The caller frees the transcript. */
bool reviewer_init(struct reviewer *agent, size_t index, const char *name, const char *prompt);

/* Reviews one part of the change, and has each finding proved as it is made.
 * A failure makes the review partial. Any thread may call. */
void reviewer_read(const struct team *team, const struct reviewer *agent, struct part part,
                   struct candidates *candidates, struct coverage *coverage);

/* The tools. */
MUST_USE bool reviewer_report_finding(const struct tool_call *call, struct error *err);
MUST_USE bool reviewer_finish(const struct tool_call *call, struct error *err);
