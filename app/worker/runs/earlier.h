/* earlier.h: what one review of a pull request hands on to the next: the
 * `earlier` of docs/protocol.md. */
#pragma once

#include "base/json.h"

/* A new object: `earlier`, which may be NULL, after `report` has been published.
 * Only if the review `covers` its head does the next one start from there. */
NONNULL_RESULT json_t *earlier_after(const json_t *earlier, const json_t *report, const char *head,
                                     bool covers);
