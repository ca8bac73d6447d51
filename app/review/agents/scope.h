/* scope.h: the files that a review's agents have to read. */
#pragma once

#include "app/review/context/review.h"
#include "app/review/repo/diff.h"

/* Those that are not ignored, and whose present patch no earlier review has covered.
 * Marks the files that one has as `covered` in the report, and notes why it leaves any
 * out. The result borrows from the review's diff: free only its array. */
struct diff scope_choose(const struct review *review, bool model_is_needed, struct report *report);
