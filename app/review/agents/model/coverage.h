/* coverage.h: notes on what the agents did not read. */
#pragma once

#include "app/review/agents/model/team.h"

/* Names the files that are only summarised, and those past the first `parts`. */
void coverage_note_limits(const struct team *team, size_t parts);

void coverage_note_failure(const struct team *team, const char *agent, struct part part,
                           const struct error *why);
