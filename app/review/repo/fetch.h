/* fetch.h: brings the review's commits into a VM, through the git route. */
#pragma once

#include "app/review/context/review.h"

/* A bare repository whose HEAD names no commit, so that git finds no
 * .gitattributes or .gitmodules to obey. */
#define FETCH_GIT_DIR "/work/git"

/* Sets the review's commits, unless it has them, and its two snapshots,
 * from the config's image. The caller closes the git route afterwards. */
MUST_USE bool fetch_commits(struct review *review, struct error *err);
