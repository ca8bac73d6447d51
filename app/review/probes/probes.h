/* probes.h: what running the tests in other ways shows about a change, with no model.
 * Each probe has forks and a time of its own. None changes a check's verdict. */
#pragma once

#include "app/review/checks/evidence.h"

/* After evidence_run_checks(), and only if the tests pass. Adds to the evidence. A probe that
 * cannot run says so in its own summary, and costs the review nothing else. */
void probes_run(struct evidence *evidence);
