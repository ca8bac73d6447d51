/* finding.h: one finding of a report, and where it belongs. */
#pragma once

#include "app/render/page.h"

bool finding_is_proven(const json_t *finding);

/* The host saw it happen, with no model and no reproducer. */
bool finding_is_observed(const json_t *finding);

/* Proven, or high and confirmed. The rest are folded away. */
bool finding_is_important(const json_t *finding);

/* Whether the report's `comments` setting wants attention drawn to it. */
bool finding_is_wanted(const json_t *report, const json_t *finding);

/* The report's findings in a new array, the most pressing first. */
NONNULL_RESULT json_t *findings_in_order(const json_t *report);

/* Adds its label, title and place, as one line. */
void finding_add_line(const struct page *page, const json_t *finding);

/* Adds its text, its fix and its reproducer. */
void finding_add_details(const struct page *page, const json_t *finding);

/* A comment to put on the finding's own lines, for the caller to free. */
NONNULL_RESULT char *render_inline_comment(const json_t *finding);
