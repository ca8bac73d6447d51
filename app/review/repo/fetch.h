/* fetch.h: brings the review's commits into a VM, through the git route. */
#pragma once

#include "app/review/context/review.h"

/* Sets the review's commits, unless it has them, and its snapshot `fetched`,
 * from its template. The caller closes the git route afterwards. */
MUST_USE bool fetch_commits(struct review *review, struct error *err);
