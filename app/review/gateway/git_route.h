/* git_route.h: what a checkout is made from: upload-pack of the repository under review and of
 * the submodules that were added, and its LFS objects. Any thread may call. */
#pragma once

#include "app/review/gateway/gateway.h"
#include "app/review/gateway/git_lfs.h"

struct git_route;

/* `folder` is the gateway's own. `upstream` and `cache` are borrowed. */
MUST_USE bool git_route_new(const struct gateway_options *options, const char *folder,
                            struct upstream *upstream, struct cache *cache, struct git_route **out,
                            struct error *err);
void git_route_free(struct git_route *route);
DEFINE_CLEANUP(git_route)

void git_route_set_credentials(struct git_route *route, const char *user, const char *password);

/* The origin of the repository under review, or NULL for a local one. */
const char *git_route_origin(const struct git_route *route);

/* Both give the URL that a guest fetches the submodule from, for the caller to free. The first
 * takes the remote. The second is as gateway_add_local_submodule(). */
NONNULL_RESULT char *git_route_add_remote(struct git_route *route, struct git_remote *remote);
MUST_USE bool git_route_add_local(struct git_route *route, const char *module, char **out,
                                  struct error *err);

void git_route_add_lfs_object(struct git_route *route, const struct lfs_object *object);

/* For good. Transfers that are under way are the caller's to cut off. */
void git_route_close(struct git_route *route);

/* Why it last failed, for the caller to free; or NULL. It is then forgotten. */
char *git_route_failure(struct git_route *route);

/* Answers the request, or fails with the reason to refuse it. */
MUST_USE bool git_route_serve(struct git_route *route, struct exchange *x, struct error *refusal);
