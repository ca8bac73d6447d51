/* git_route.h: upload-pack of one repository, and nothing else. Any thread may call. */
#pragma once

#include "app/review/gateway/gateway.h"
#include "app/review/gateway/upstream.h"

struct git_route;

/* `folder` is the gateway's own. `upstream` is borrowed. */
MUST_USE bool git_route_new(const struct gateway_options *options, const char *folder,
                            struct upstream *upstream, struct git_route **out, struct error *err);
void git_route_free(struct git_route *route);
DEFINE_CLEANUP(git_route)

void git_route_set_credentials(struct git_route *route, const char *user, const char *password);

/* For good. Transfers that are under way are the caller's to cut off. */
void git_route_close(struct git_route *route);

/* Why it last failed, for the caller to free; or NULL. */
char *git_route_failure(struct git_route *route);

/* Answers the request, or fails with the reason to refuse it. */
MUST_USE bool git_route_serve(struct git_route *route, struct exchange *x, struct error *refusal);
