/* quote.h: a repository's text inside a sentence of ours. The caller frees each result. */
#pragma once

#include "base/strlist.h"

/* One Markdown code span, cut to fit a line. */
NONNULL_RESULT char *quote_code(struct span text);

/* "`a`, `b` and 3 more" */
NONNULL_RESULT char *quote_names(const struct strlist *names);
