/* anchors.h: the lines that GitHub takes comments on. */
#pragma once

#include "app/github/app/internal.h"

/* A new array of those review comments that lie in one hunk of GitHub's own
 * diff. It can differ from ours: it has no patch for a very large change. */
MUST_USE bool anchors_filter(struct github_repo *repo, int64_t pull, const json_t *comments,
                             json_t **out, struct error *err);

/* The same for one comment, and the `patch` of its file. */
bool anchors_is_in_one_hunk(const json_t *comment, struct span patch);
