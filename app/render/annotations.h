/* annotations.h: the findings that cannot have a comment on their lines, for the check. */
#pragma once

#include "app/protocol/report.h"

/* A new array, as GitHub takes it in one call, of the findings outside the diff that deserve
 * attention. */
NONNULL_RESULT json_t *render_annotations(const struct report *report);
