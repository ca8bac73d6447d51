/* public_route.h: reads of other repositories, with no credentials: git, archives and release
 * files on github.com, and git under the operator's prefixes. Any thread may call. */
#pragma once

#include "app/review/gateway/cache.h"
#include "app/review/gateway/config.h"
#include "app/review/gateway/git_remote.h"
#include "app/review/gateway/github_url.h"

struct public_route;

/* Borrows all three. */
NONNULL_RESULT struct public_route *public_route_new(const struct gateway_config *config,
                                                     struct upstream *upstream,
                                                     struct cache *cache);
void public_route_free(struct public_route *route);

struct public_request {
    struct exchange *x;
    struct git_fetch fetch;   /* if `is_git` */
    struct github_url github; /* its `repository` is NULL for any other server */
    bool is_git;
    bool is_listed; /* the operator allows it to every pull request */
};

/* AUTO_PUBLIC_REQUEST request = {0}; */
#define AUTO_PUBLIC_REQUEST __attribute__((cleanup(public_request_release))) struct public_request
void public_request_release(struct public_request *request);

/* False if x is not for this route. */
bool public_route_recognise(const struct public_route *route, struct exchange *x,
                            struct public_request *out);

/* Answers the request, or fails with the reason to refuse it. */
MUST_USE bool public_route_serve(struct public_route *route, struct public_request *request,
                                 struct error *refusal);

/* The repository at `path`, if this route could fetch it. A refusal names the setting. */
MUST_USE bool public_route_remote(const struct public_route *route, const char *origin,
                                  struct span path, struct git_remote **out, struct error *refusal);

bool public_route_has_host(const struct public_route *route, const char *host);

/* Adds the variables that tools need while the route is open. */
void public_route_env(const struct public_route *route, struct strlist *env);
