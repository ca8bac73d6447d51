/* tokens.h: the end of the tokens that a review fetches with. */
#pragma once

#include "app/review/context/review.h"

/* Closes the git route, has the monitor wipe the tokens and the owner revoke them. Call it
 * before any of the repository's code runs. */
MUST_USE bool tokens_end(const struct review *review, struct error *err);
