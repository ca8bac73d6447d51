/* summary.h: a whole report, for the pull request's conversation. */
#pragma once

#include "app/render/page.h"

/* `is_inline` says which findings have a comment on their lines, and so need
 * only a line here. It may be NULL. */
struct summary {
    const struct report *report;
    bool (*is_inline)(const void *context, const struct finding *finding);
    const void *context;
    bool with_advice; /* for the check's page, where a maintainer looks */
};

/* Adds all that follows the verdict. */
void summary_add(const struct page *page, const struct summary *summary);

/* Adds small print: what was looked at, by which model, and at what cost. */
void summary_add_footer(const struct page *page, const struct report *report, const char *verb);

/* The caller frees these. The second is the short body of a review. */
NONNULL_RESULT char *render_summary(const struct summary *summary, struct render_links links);
NONNULL_RESULT char *render_review(const struct report *report, struct render_links links);
