/* history.h: the parts of a conversation that more than one API spells alike. */
#pragma once

#include "base/json.h"

/* All three take a plain message in this form. */
void history_add_message(json_t *history, const char *role, struct span text);

/* Steals `blocks`. */
void history_add_user_blocks(json_t *history, json_t *blocks);

/* The rest are for Messages and Chat Completions, where a mark asks Claude to cache all up to it.
 */
NONNULL_RESULT json_t *history_text_block(struct span text, bool marked);
void history_mark(json_t *object);

/* A copy with a mark on its last block, unless that is the model's own. */
NONNULL_RESULT json_t *history_with_end_marked(json_t *history);
