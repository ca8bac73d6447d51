/* survey.h: what a checkout lacks. */
#pragma once

#include "app/review/context/review.h"

/* Appends a sentence to `gaps` for submodules, and one for Git LFS files. */
MUST_USE bool survey_unfetched(const struct review *review, struct strlist *gaps,
                               struct error *err);
