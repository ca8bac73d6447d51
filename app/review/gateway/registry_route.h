/* registry_route.h: GET and HEAD under the allowed prefixes. Any thread may call. */
#pragma once

#include "app/review/gateway/cache.h"
#include "app/review/gateway/config.h"
#include "app/review/gateway/upstream.h"
#include "sandbox/sandbox.h"

struct registry_route;

/* `folder` is the gateway's own. The rest is borrowed. */
NONNULL_RESULT struct registry_route *registry_route_new(const struct gateway_config *config,
                                                         const char *folder,
                                                         struct upstream *upstream,
                                                         struct cache *cache);
void registry_route_free(struct registry_route *route);

/* See gateway_find_registries(). Until then only the settings count. */
MUST_USE bool registry_route_find(struct registry_route *route, struct snapshot *template,
                                  const struct vm_options *options, struct error *err);

/* Adds the variables that tools need while the route is open. */
void registry_route_env(struct registry_route *route, struct strlist *env);

bool registry_route_has_host(struct registry_route *route, const char *host);

/* Answers the request, or fails with the reason to refuse it. */
MUST_USE bool registry_route_serve(struct registry_route *route, struct exchange *x,
                                   struct error *refusal);

bool registry_route_offers_conda(const struct registry_route *route);

/* After registry_route_find(), from one thread. The arguments are conda_find()'s. */
MUST_USE bool registry_route_find_conda(struct registry_route *route, struct snapshot *template,
                                        const struct vm_options *options, const char *const *env,
                                        struct error *err);
