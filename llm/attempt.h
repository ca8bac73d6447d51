/* attempt.h: one HTTP exchange with the model's server. */
#pragma once

#include "llm/provider.h"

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

/* For where the server has not counted. */
int64_t attempt_guess_tokens(size_t bytes);
