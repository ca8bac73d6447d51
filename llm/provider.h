/* provider.h: what differs between the three APIs. */
#pragma once

#include "llm/draft.h"
#include "llm/reply.h"

struct prompt {
    const struct llm_options *options;
    const struct llm_task *task;
    const char *cache_key;
    json_t *history; /* only ever appended to */
    int64_t output_tokens;
};

struct provider {
    const char *path;
    const char *header;     /* may be NULL */
    const char *last_event; /* data that is not JSON and ends the stream; may be NULL */
    bool may_truncate;      /* its servers can drop part of a prompt without a word */

    /* Appends the first messages. `own` stands in for the task's. */
    void (*open)(json_t *history, const struct llm_task *task, struct span own);

    /* Appends an array of `id`, `text` and `failed`, one for each call. */
    void (*add_results)(json_t *history, const json_t *results);

    json_t *(*request)(const struct prompt *prompt);
    bool (*read_event)(struct draft *draft, json_t *event, struct error *err);
    struct llm_usage (*read_usage)(const json_t *response);

    /* Fills in all of `reply` but its usage, and may change `response`. */
    void (*read_response)(json_t *response, const json_t *history, struct reply *reply);
};

extern const struct provider provider_anthropic;
extern const struct provider provider_responses;
extern const struct provider provider_chat;

/* All three take a plain message in this form. */
static inline void history_add_message(json_t *history, const char *role, struct span text)
{
    json_array_append_new(history, json_pack("{ss so}", "role", role, "content", json_text(text)));
}
