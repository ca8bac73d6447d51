/* warm.h: builds the layers of a base branch's tip, for a request of the kind `warm`. Such a
 * process has read nothing of any pull request. */
#pragma once

#include "app/review/checks/choice.h"

/* Waits until nobody else builds this repository's layers. Call it before reserving any VM, and
 * close *lock afterwards. */
MUST_USE bool warm_take_turn(const struct review *review, int *lock, struct error *err);

/* Builds and keeps those that are missing. A failure is also noted on disk, so that no review
 * waits for the same again. */
MUST_USE bool warm_build(const struct choice *choice, struct error *err);
