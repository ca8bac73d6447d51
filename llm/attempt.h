/* attempt.h: one HTTP exchange with the model's server. */
#pragma once

#include "llm/provider.h"

#define ATTEMPT_BODY_MAX_BYTES (30 * MIB)
#define ATTEMPT_ERROR_MAX_BYTES (64 * KIB)

struct llm_attempt {
    const struct llm_options *options;
    const struct provider *provider;
    const char *model;
    struct http_client *http;
    const json_t *history;
    struct span body;
    struct deadline by;
    void (*on_begin)(void *context); /* at least once, if the model begins to reply */
    void *context;
};

/* Fills in `reply`. */
void attempt_send(const struct llm_attempt *attempt, struct reply *reply);

/* The exchange alone, with the key. `request` has only the callbacks. */
MUST_USE bool attempt_post(const struct llm_attempt *attempt, struct http_request request,
                           struct http_response *response, struct error *err);

/* Overwrites the key, and the operator's headers, wherever the text has them. */
void attempt_hide_secrets(char *text, size_t len, const struct llm_options *options);

/* For where the server has not counted. */
int64_t attempt_guess_tokens(size_t bytes);
