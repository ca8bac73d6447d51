/* go_cache.h: the only output of `build` that a layer keeps. Go names each entry of its cache by
 * the contents of all that went into it, so an entry for other sources is never found. */
#pragma once

#include "app/protocol/plan.h"
#include "app/review/context/guest.h"

/* If the plan's `build` compiles with Go, runs it in one child of *snapshot, and replaces
 * *snapshot with another child that has gained only the cache's new entries. */
MUST_USE bool go_cache_add(const struct review *review, const struct plan *plan,
                           struct snapshot **snapshot, struct error *err);
