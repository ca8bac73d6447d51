/* git_lfs.h: the Git LFS objects of the repository under review. The host speaks the batch API
 * itself, because the links that it gives are credentials. Any thread may call. */
#pragma once

#include "app/review/gateway/cache.h"
#include "app/review/gateway/gateway.h"
#include "app/review/gateway/git_remote.h"

struct git_lfs;

/* The objects are at `remote`, or else in the local `git_dir`. All is borrowed. */
NONNULL_RESULT struct git_lfs *git_lfs_new(struct git_remote *remote, const char *git_dir,
                                           struct upstream *upstream, struct cache *cache);
void git_lfs_free(struct git_lfs *lfs);

/* Only these are served. They are asked for in batches, so fetch them in the same order. */
void git_lfs_add(struct git_lfs *lfs, const struct lfs_object *object);

void git_lfs_forget_links(struct git_lfs *lfs);

/* Answers x with an object. */
MUST_USE bool git_lfs_serve(struct git_lfs *lfs, struct span oid, struct exchange *x,
                            struct error *err);
