/* sceptic.h: a second opinion on each finding, from a context and VM that no finder has had. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/workbench.h"

/* Sorts the findings, and confirms or drops each one that is pending. One that gets no verdict
 * is kept unconfirmed, and the review is partial. One whose proof is unfinished is kept so
 * without being asked about. */
void sceptic_judge(const struct team *team, struct transcript *transcript,
                   struct candidates *candidates);

/* The tool. */
MUST_USE bool sceptic_judge_finding(const struct tool_call *call, struct error *err);
