/* base_cache.h: results of base, kept from one review to the next.
 * They are keyed by repository, commit, image, config, gateway and command. Store only
 * what ran in a VM that no code from head has touched. Any thread may call. */
#pragma once

#include "app/protocol/plan.h"
#include "app/review/checks/tally.h"
#include "app/review/context/review.h"

struct base_cache;

/* With a `max_age_ms` of 0, or no `cache_key` in the request, it keeps nothing. */
NONNULL_RESULT struct base_cache *base_cache_new(const struct review *review,
                                                 const struct plan *plan, int64_t max_age_ms);
void base_cache_free(struct base_cache *cache);

/* `kind` is a step's name, or "check". A damaged entry is a miss. A hit is one run. */
bool base_cache_load(const struct base_cache *cache, const char *kind, const char *command,
                     struct tally *out);

/* The same for a list of names, which may be empty. */
bool base_cache_load_names(const struct base_cache *cache, const char *kind, struct strlist *out);
void base_cache_store_names(const struct base_cache *cache, const char *kind,
                            const struct strlist *names);

/* A text about the plan, not the commit. It holds for later tips that have the same plan, until
 * `max_age_ms` after it was stored. The caller frees it; NULL is a miss. */
char *base_cache_load_for_plan(const struct base_cache *cache, const char *kind,
                               int64_t max_age_ms);
void base_cache_store_for_plan(const struct base_cache *cache, const char *kind, const char *text);

/* Whether every review finds names of that kind, or that text, and not only this pull request's. */
bool base_cache_shares_names(const struct base_cache *cache, const char *kind);
bool base_cache_shares_for_plan(const struct base_cache *cache, const char *kind, const char *text);

/* Runs that disagree or stopped early are not kept. A failure to write is only logged. */
void base_cache_store(const struct base_cache *cache, const char *kind, const char *command,
                      const struct tally *tally);
