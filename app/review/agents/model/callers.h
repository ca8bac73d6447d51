/* callers.h: where the functions that a change touches are used, found by their names.
 * Immutable once made. */
#pragma once

#include "app/review/agents/text/change.h"
#include "app/review/context/review.h"

struct callers;

/* Searches head through the reader, and finds nothing if that fails. `shown` is the diff as
 * agents see it, whose own lines are left out. `wide` may be NULL. It borrows the paths. */
NONNULL_RESULT struct callers *callers_find(const struct review *review, const struct diff *shown,
                                            const struct diff *wide);
void callers_free(struct callers *callers);
DEFINE_CLEANUP(callers)

/* Adds the uses of that part's functions, as far as they fit within out's ceiling. */
void callers_add(const struct callers *callers, const struct change *change, struct part part,
                 struct buf *out);
