/* finding.h: one finding of a report, and where it belongs. */
#pragma once

#include "app/render/page.h"

/* The report's findings, the most pressing first, up to a NULL. The caller frees the array. */
NONNULL_RESULT const struct finding **findings_in_order(const struct report *report);

/* One word, such as "Regression". */
NONNULL_RESULT const char *finding_label(const struct finding *finding);

/* Adds its label, title and place, as one line. */
void finding_add_line(const struct page *page, const struct finding *finding);

/* Adds its text, its fix and its reproducer. */
void finding_add_details(const struct page *page, const struct finding *finding);

/* A comment to put on the finding's own lines, for the caller to free. */
NONNULL_RESULT char *render_inline_comment(const struct finding *finding);
