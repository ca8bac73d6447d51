/* client.h: one conversation's line to the model's server. */
#pragma once

#include "llm/provider.h"

/* One thread at a time. */
struct client;

/* The llm and the task must outlive it. */
NONNULL_RESULT struct client *client_new(struct llm *llm, const struct llm_task *task);
void client_free(struct client *client);
DEFINE_CLEANUP(client)

/* The options must outlive it. */
NONNULL_RESULT struct http_client *client_connection(const struct llm_options *options);

const struct provider *client_provider_for(const struct llm_options *options);
const struct provider *client_provider(const struct client *client);
const struct llm_options *client_options(const struct client *client);

/* Appends the first messages to an empty history. */
void client_open(struct client *client, json_t *history, struct span own);

/* Each changes what is sent from now on, or is false if that has been done or cannot be.
 * The history must then be opened anew. */
bool client_drop_marks(struct client *client);
bool client_fall_back(struct client *client);

/* Takes one turn: has it admitted, sends the history, retries what may pass,
 * and accounts for every attempt. `reply` comes from reply_init(). */
void client_send(struct client *client, json_t *history, int64_t output_tokens,
                 struct reply *reply);
