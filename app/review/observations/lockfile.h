/* lockfile.h: where a lock file says that packages come from. Pure functions. */
#pragma once

#include "base/span.h"

/* Lock files, and the files that name a package manager's registry. */
bool lockfile_is_known(const char *path);

struct lock_move {
    struct span package; /* empty where the format does not say */
    const char *place;   /* a URL or Go module, without what changes with the version */
    uint32_t line;       /* in the new text */
};

/* Calls `found` once for each place in `after` that is on a host that `before`
 * never used, or that a package of `before` has moved to. */
void lockfile_compare(const char *path, struct span before, struct span after,
                      void (*found)(void *context, const struct lock_move *move), void *context);
