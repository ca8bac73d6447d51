/* git_local.h: upload-pack for a repository on this host.
 *
 * A repository's config and hooks can make git run programs, and a list of the
 * ways would never be complete. So git is not shown the repository at all, but
 * a bare one of ours that has links to its objects and refs, and nothing else. */
#pragma once

#include "app/review/gateway/exchange.h"

struct git_local;

/* `path` is a work tree or a bare repository. The view is made under `folder`. */
MUST_USE bool git_local_new(const char *path, const char *folder, struct git_local **out,
                            struct error *err);
void git_local_free(struct git_local *local);
DEFINE_CLEANUP(git_local)

/* The same for the copy of a submodule that `parent` keeps. `module` is its name, which a
 * repository chose, after those of the submodules above it, joined by "/modules/". */
MUST_USE bool git_local_new_module(const struct git_local *parent, const char *module,
                                   const char *folder, struct git_local **out, struct error *err);

/* The git folder that holds the repository's objects. */
NONNULL_RESULT const char *git_local_folder(const struct git_local *local);

/* Sends upload-pack's answer to a protocol version 2 `request`, or its
 * capabilities if that is NULL, as the body of x. Any thread may call. */
MUST_USE bool git_local_serve(const struct git_local *local, const struct buf *request,
                              struct exchange *x, struct error *err);
