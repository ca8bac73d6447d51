/* options.h: the LLM_ and BUDGET_ settings. */
#pragma once

#include "app/review/agents/model/server.h"

struct model_limits {
    int64_t tokens;
    int64_t turns;
    int64_t seconds;
};

/* US dollars for a million tokens. */
struct prices {
    bool known;
    double input, cached, cache_write, output;
};

/* Points into the settings. With no provider set, `llm.model` is NULL. */
struct model_options {
    struct llm_options llm;
    struct model_server server;
    int64_t context_tokens;
    int64_t concurrency;
    int64_t max_parts;
    struct model_limits agent;
    struct model_limits review;
    struct prices prices;
};

/* Release *out, which starts as {0}, whatever the result. */
MUST_USE bool model_options_read(const struct settings *settings, struct model_options *out,
                                 struct error *err);

/* The same for a process that has no secret, and sends its requests through a relay. */
MUST_USE bool model_options_read_public(const struct settings *settings, struct model_options *out,
                                        struct error *err);
void model_options_release(struct model_options *options);

/* The bytes of text that fill this percentage of the model's context. */
size_t model_options_share(const struct model_options *options, size_t percent);
