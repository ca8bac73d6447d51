/* tokens.h: the end of the tokens that a review fetches with. */
#pragma once

#include "app/review/context/review.h"

/* Closes the git route, wipes the tokens, and has the owner revoke them. Call it on the
 * thread that used them, before any of the repository's code runs. */
void tokens_end(const struct review *review);
