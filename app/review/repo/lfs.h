/* lfs.h: fetches the Git LFS files of both sides. GitHub charges a repository's owner for
 * downloads, so large ones are left unless the config or a workflow asks for them. */
#pragma once

#include "app/review/repo/parts.h"

/* In a guest whose git route is open. Adds what it did not fetch to `parts`. */
MUST_USE bool lfs_fetch(struct guest *guest, struct parts *parts, struct error *err);

MUST_USE bool lfs_populate(struct guest *guest, const char *commit, struct error *err);
