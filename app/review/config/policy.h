/* policy.h: whether a repository's config holds a review back. */
#pragma once

#include "app/protocol/request.h"
#include "app/review/config/config.h"

/* SKIP_NONE if the review may go ahead. */
enum skip_reason policy_holds_back(const struct config *config,
                                   const struct review_request *request);
