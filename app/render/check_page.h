/* check_page.h: the two bodies of a check run. The caller frees each. */
#pragma once

#include "app/render/page.h"

/* What was found, or why there was no review. The verdict is the check's title. */
NONNULL_RESULT char *render_check_summary(const struct report *report, struct render_links links);

/* Each step and check as it ran, with its command and its output. */
NONNULL_RESULT char *render_check_log(const struct report *report);
