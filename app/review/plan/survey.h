/* survey.h: makes a review's plan, from the tip of the base branch and the image. */
#pragma once

#include "app/review/context/review.h"
#include "app/review/plan/plan.h"

/* Appends to `gaps` a sentence for each thing that the review must do without:
 * a tool, a version, a submodule, any checks at all. */
MUST_USE bool survey_plan(const struct review *review, struct plan *out, struct strlist *gaps,
                          struct error *err);
