/* configure.h: gathers a review's config from those who may set it. A change cannot. */
#pragma once

#include "app/review/context/review.h"

/* Sets review->config to what the operator and the repository's owner say. */
MUST_USE bool configure_defaults(struct review *review, struct error *err);

/* Applies the request's config, or else that at the tip of the base branch: through the
 * review's reader if it has one, and else from GitHub. */
MUST_USE bool configure_from_base(struct review *review, struct error *err);

/* Applies policy_follow_default_branch(), where it is called for. */
MUST_USE bool configure_from_default_branch(struct review *review, struct error *err);
