/* report.h: the frame of the JSON report that docs/report.md describes. */
#pragma once

#include "base/json.h"

/* A report that has every field which readers may count on. */
NONNULL_RESULT json_t *report_new(void);

void report_fail(json_t *report, const struct error *err);

/* Cuts the longest logs, and then drops the list of files, until the report takes
 * at most `limit` bytes as JSON. Verdicts and findings stay. */
void report_fit(json_t *report, size_t limit);

/* True if the report has a finding or a broken check. */
bool report_found_fault(const json_t *report);
