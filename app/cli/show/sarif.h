/* sarif.h: a report as SARIF 2.1.0, for editors and code scanning. */
#pragma once

#include "app/protocol/report.h"

NONNULL_RESULT json_t *sarif_of(const struct report *report, const char *version);
