/* recheck.h: looks for the findings of earlier reviews at this head. */
#pragma once

#include "app/review/agents/findings/candidates.h"

/* Proves the request's `earlier.findings` again, which needs no model. Adds the
 * fingerprints of those whose reproducers now pass to the report's `fixed`. Those that
 * still stand go into `findings`, as `repeated`, and also into `unjudged` if they are
 * ready for a verdict that they still lack. */
void recheck_earlier(const struct review *review, struct evidence *evidence,
                     struct candidates *unjudged, struct report *report);
