/* prune.h: keeps the layers of all repositories within their limits. It runs in a
 * monitor, since no review sees them all. */
#pragma once

#include "app/review/context/review.h"

/* Removes what is too old, and then the oldest layers until the rest fit on the disk that they
 * may take. If `newest` alone does not fit, it is removed in their place, which is an error. */
MUST_USE bool prune_layers(const struct review *review, const char *newest, struct error *err);
