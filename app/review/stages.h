/* stages.h: one review, from its request to its report. */
#pragma once

#include "app/review/context/review.h"

MUST_USE bool stages_check_settings(const struct settings *settings, struct error *err);

/* Needs the review's settings, request, links, record and gateway. Adds what it learns
 * to `report`, also when it fails. Every VM is gone when it returns. */
MUST_USE bool stages_run(struct review *review, struct report *report, struct error *err);
