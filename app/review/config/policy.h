/* policy.h: whether a repository's config holds a review back. */
#pragma once

#include "app/review/config/config.h"

/* The report's `skipped` for this request, or NULL if the review may go ahead. */
const char *policy_holds_back(const struct config *config, const json_t *request);
