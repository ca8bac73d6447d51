/* comeback.h: when a review that an outage left without a result is made again.
 *
 * First the run itself is repeated, soon, while its check stays in progress. Then its result
 * is published, and new runs follow later. Pure functions. */
#pragma once

#include "app/protocol/report.h"
#include "app/store/work/run_spec.h"

/* Whether a run on this attempt, of at most `most_attempts`, could be repeated. */
bool comeback_has_attempts(const struct run_spec *spec, int64_t attempt, int64_t most_attempts);

/* Whether it should be, given its report. */
bool comeback_is_soon(const struct report *report);
int64_t comeback_soon_ms(const struct report *report, int64_t attempt);

/* How long after a published run the next one follows, or -1 if none does. */
int64_t comeback_later_ms(const struct report *report, const struct run_spec *spec);
