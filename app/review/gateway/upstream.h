/* upstream.h: the gateway's requests to the outside. Any thread may call. */
#pragma once

#include "app/review/gateway/exchange.h"
#include "base/http.h"
#include "base/url.h"

#define UPSTREAM_MAX_REDIRECTS 5

/* Keeps connections open between requests. */
struct upstream;

/* The strings of `options` must outlive it. */
NONNULL_RESULT struct upstream *upstream_new(struct http_options options);
void upstream_free(struct upstream *upstream);

/* Closes the connections that are not in use, whose buffers hold what was last sent. */
void upstream_close_idle(struct upstream *upstream);

/* http_send() with the gateway's time limits, given up when x's guest hangs up.
 * The request's callbacks see only a 200: the body of anything else is dropped,
 * because error pages like to quote the request and its credentials.
 * If the upstream fails, that is noted as x's outage, and its Retry-After is obeyed. */
MUST_USE bool upstream_send(struct upstream *upstream, struct exchange *x,
                            const struct http_request *request, struct http_response *response,
                            struct error *err);

bool upstream_redirects(const struct http_response *response);

/* Where a redirect that answered `url` leads. */
MUST_USE bool upstream_location(const char *url, const struct http_response *response,
                                struct url *out, struct error *err);

/* An Authorization header for "user:password", to be freed with secret_free(). */
NONNULL_RESULT char *upstream_basic_auth(const char *credentials);
