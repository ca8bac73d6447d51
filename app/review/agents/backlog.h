/* backlog.h: verdicts on the findings that earlier reviews could not judge. */
#pragma once

#include "app/review/agents/findings/candidates.h"
#include "app/review/agents/model/team.h"
#include "app/review/agents/model/transcript.h"

/* Has the sceptic judge each. The report lists them already, and gets the verdicts. */
void backlog_judge(const struct team *team, struct transcript *sceptic, struct candidates *unjudged,
                   struct report *report);
