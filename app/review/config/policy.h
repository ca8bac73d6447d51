/* policy.h: whether a repository's config holds a review back. */
#pragma once

#include "app/protocol/request.h"
#include "app/review/config/config.h"

/* Applies the defaults of the repository's owner, if the request has any. */
MUST_USE bool policy_inherit(struct config *config, const struct review_request *request,
                             struct error *err);

/* A pull request's author picks its base branch, which may be older than any config. So this
 * takes `skip` from the default branch's, `ruling`, and has a fork wait if either says so. */
void policy_follow_default_branch(struct config *config, struct config *ruling);

/* SKIP_NONE if the review may go ahead. */
enum skip_reason policy_holds_back(const struct config *config,
                                   const struct review_request *request);
