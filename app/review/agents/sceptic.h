/* sceptic.h: a second opinion on one finding, from a fresh context and VM. */
#pragma once

#include "app/review/agents/findings/candidate.h"
#include "app/review/agents/model/workbench.h"

/* Confirms the finding or drops it. Without a verdict it is kept unconfirmed, and the
 * review is partial. One whose proof is unfinished is kept so without being asked about. */
void sceptic_judge(const struct team *team, struct transcript *transcript,
                   struct candidate *candidate);

/* The tool. */
MUST_USE bool sceptic_judge_finding(const struct tool_call *call, struct error *err);
