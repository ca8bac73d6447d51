/* provider.h: what differs between the three APIs. */
#pragma once

#include "llm/draft.h"
#include "llm/history.h"
#include "llm/reply.h"

struct prompt {
    const struct llm_options *options;
    const struct llm_task *task;
    const char *model;
    bool marked; /* as when the history was opened */
    const char *cache_key;
    json_t *history; /* only ever appended to */
    int64_t output_tokens;
};

struct provider {
    const char *header;     /* may be NULL */
    const char *last_event; /* data that is not JSON and ends the stream; may be NULL */

    /* Where requests go, for the caller to free. */
    char *(*url)(const char *base, const char *model);

    /* Whether a model of this name needs cache marks. */
    bool (*needs_marks)(const char *model);

    /* The fewest tokens that the history can be. NULL unless its servers can drop part of
     * a prompt without a word. */
    int64_t (*fewest_tokens)(const json_t *history);

    /* Appends the first messages. `own` stands in for the task's. */
    void (*open)(json_t *history, const struct llm_task *task, struct span own, bool marked);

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
