/* caches.h: whose is what a review finds kept, and what it keeps of base's results.
 *
 *   base-results/NAME/          kept by a process that has read no pull request; all read it
 *   base-results/NAME/pull-N/   kept by the reviews of that pull request; only they read it
 *
 * A merge queue's review keeps nothing. The command line has names of its own.
 * Each takes only the review's settings and request, so its monitor comes to the same answers. */
#pragma once

#include "app/review/context/review.h"
#include "sandbox/wire/results.h"

#define CACHES_MAX_RESULT_BYTES (2 * RESULTS_MAX_BYTES)

/* How the name ends of a result that holds for a plan, and not only for one commit. */
#define CACHES_FOR_PLAN ".plan"
#define CACHES_FOR_PLAN_MAX_AGE_MS (30 * 24 * HOUR_MS)

/* True if the review may use private registries. What is made with those lies apart. */
bool caches_are_private(const struct review *review);

/* NAME, which the repository's layers have too. The caller frees it. */
NONNULL_RESULT char *caches_name(const struct review *review);

/* The first folder above, and the one that this review's results go to. The caller frees them.
 * NULL if none are kept. */
char *caches_shared_results(const struct review *review);
char *caches_own_results(const struct review *review);

/* For the monitor. It also removes those that are too old. */
MUST_USE bool caches_keep_result(const struct review *review, const char *name, struct span text,
                                 struct error *err);
