/* removals.h: whether the diff deletes or renames a test, going by the test's name.
 * Each such test is named in the report, so a wrong guess hides nothing. */
#pragma once

#include "app/review/checks/tests.h"
#include "app/review/repo/diff.h"

/* What a diff takes away. Immutable, and safe in any thread. */
struct removals;

NONNULL_RESULT struct removals *removals_new(const struct diff *diff);
void removals_free(struct removals *removals);
DEFINE_CLEANUP(removals)

/* True if it takes any line out of a test file, or a test file away. */
bool removals_touch_tests(const struct removals *removals);

/* The words in the names of these tests, as a set, for the caller to free. */
NONNULL_RESULT json_t *removals_words_of(const struct tests *tests);

/* `left` is removals_words_of() the tests that head still has. */
bool removals_explain(const struct removals *removals, const json_t *left, const char *name);
