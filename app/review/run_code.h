/* run_code.h: the last stage of a review, in which code from the repository runs. */
#pragma once

#include "app/protocol/report.h"
#include "app/review/context/review.h"

/* Plans, and does what the request asks. Or it sets `wants_layers`, and the report is of no use. */
MUST_USE bool run_code(struct review *review, struct report *report, struct error *err);
