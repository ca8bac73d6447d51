/* confinement.h: what a review's process may see and do. */
#pragma once

#include "app/confine/confine.h"
#include "app/review/context/review.h"

/* For a review; and for a request of the kind `warm`, which also writes. */
extern const struct confine_filter review_filter, warm_filter;

/* These take only the review's settings and request. The first appends the folders of the layers
 * that it may use, and the second gives those and its folder of results. */
void confinement_layers(const struct review *review, struct strlist *out);
void confinement_view(const struct review *review, struct confine_view *out);

/* As confine_in_view(). The folders that are to be seen must exist by now. */
MUST_USE bool confinement_enter(const struct review *review, struct error *err);
