/* checks.h: the results of a report's checks, in a summary. */
#pragma once

#include "app/render/page.h"

/* Adds those that are broken or have no result, each with its output folded. */
void checks_add_troubled(const struct page *page, const struct report *report);

/* Adds a line or two for all the others. */
void checks_add_rest(const struct page *page, const struct report *report);

/* Adds a sentence that names the broken ones, if there are any. */
void checks_add_broken_names(const struct page *page, const struct report *report);

/* "12 tests ran, 1 skipped" */
void checks_add_counts(struct buf *out, const struct check_side *side);
