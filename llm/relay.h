/* relay.h: the model's key in one process, and the conversations in another.
 *
 * The second chooses the body of a request, and nothing else of it. The first parses neither that
 * nor the answer. They share a link of base/rpc.h, and any thread may call. */
#pragma once

#include "base/rpc.h"
#include "llm/attempt.h"

struct relay;

/* Its context is a relay. */
extern const struct rpc_table relay_requests;

/* The options must outlive it. */
NONNULL_RESULT struct relay *relay_new(const struct llm_options *options);
void relay_free(struct relay *relay);

/* attempt_post() and attempt_hide_secrets(), by way of the relay. */
MUST_USE bool relay_post(const struct llm_attempt *attempt, struct http_request request,
                         struct http_response *response, struct error *err);
void relay_hide_secrets(int link, char *text, size_t len);
