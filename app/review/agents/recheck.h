/* recheck.h: looks for the findings of earlier reviews at this head. */
#pragma once

#include "app/review/checks/evidence.h"

/* Runs the reproducers of the request's `earlier.findings` on head, and adds
 * the fingerprints of those that now pass to the report's `fixed`. Those that
 * still stand go into `findings`, as `repeated`. It needs no model. */
void recheck_earlier(const struct review *review, struct evidence *evidence, struct report *report);
