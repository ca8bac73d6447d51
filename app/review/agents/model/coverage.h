/* coverage.h: what the agents have read, and notes on what they have not. */
#pragma once

#include "app/review/agents/model/team.h"

/* Any thread may use it. */
struct coverage;

/* It borrows the change. */
NONNULL_RESULT struct coverage *coverage_new(const struct change *change);
void coverage_free(struct coverage *coverage);
DEFINE_CLEANUP(coverage)

/* An agent that answers for those `kinds` of file was given a part, and finished or did not. */
void coverage_add(struct coverage *coverage, struct part part, unsigned kinds, bool finished);

/* Marks a file as `covered` if an agent has read all of it, and none that answers for
 * it has failed. The report's files are those of `whole`. */
void coverage_report(const struct coverage *coverage, const struct diff *whole,
                     struct report *report);

/* Names the files that are only summarised, and those past the first `parts`. */
void coverage_note_limits(const struct team *team, size_t parts);

void coverage_note_failure(const struct team *team, const char *agent, struct part part,
                           const struct error *why);
