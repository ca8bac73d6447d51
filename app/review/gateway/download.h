/* download.h: carries out a request that the allowlist has granted. */
#pragma once

#include "app/review/gateway/allowlist.h"
#include "app/review/gateway/cache.h"
#include "app/review/gateway/upstream.h"

struct downloader {
    struct allowlist *allowlist;
    struct upstream *upstream;
    struct cache *cache;
};

/* Answers x from the cache or the upstream, or fails with the reason to refuse
 * a redirect on the way, whose host then takes the place of x's. */
MUST_USE bool download(const struct downloader *downloader, const struct grant *grant,
                       struct exchange *x, struct error *refusal);
