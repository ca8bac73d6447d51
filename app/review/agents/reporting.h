/* reporting.h: the tools with which a reviewer gives its results. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/workbench.h"

/* The context of one reviewer's conversation. */
struct reporter {
    const struct team *team;
    struct candidates *candidates;
    const char *agent;
    size_t agent_index;
    struct transcript *transcript;
    struct part part;

    size_t news_seen;
    bool has_evidence, needs_evidence;
    bool hindered; /* it lost its tools, or a report of its was not taken */
};

/* Runs the finding's reproducer, and drops the finding if that refutes it. */
void reporting_prove(const struct team *team, struct candidate *candidate);

/* Adds the evidence once it is there, and what the other agents have reported since the reporter
 * last heard. True if it must see that before it may finish. */
bool reporting_add_news(void *reporter, struct buf *out);

MUST_USE bool reporting_report(const struct tool_call *call, struct error *err);
MUST_USE bool reporting_withdraw(const struct tool_call *call, struct error *err);
MUST_USE bool reporting_finish(const struct tool_call *call, struct error *err);
