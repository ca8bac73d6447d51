#include "llm/history.h"

void history_add_message(json_t *history, const char *role, struct span text)
{
    json_array_append_new(history, json_pack("{ss so}", "role", role, "content", json_text(text)));
}

void history_add_user_blocks(json_t *history, json_t *blocks)
{
    json_array_append_new(history, json_pack("{ss so}", "role", "user", "content", blocks));
}

void history_mark(json_t *object)
{
    json_put(object, "cache_control", json_pack("{ss}", "type", "ephemeral"));
}

json_t *history_text_block(struct span text, bool marked)
{
    json_t *block = json_pack("{ss so}", "type", "text", "text", json_text(text));
    if (marked)
        history_mark(block);
    return block;
}

json_t *history_with_end_marked(json_t *history)
{
    json_t *copy = json_copy(history);
    size_t last = json_array_size(history) - 1;
    AUTO_JSON message = json_deep_copy(json_array_get(history, last));
    if (json_is_at(message, "role", "assistant"))
        return copy;

    /* An empty text cannot be a block. */
    struct span text = json_span_at(message, "content");
    if (span_trim(text).len > 0)
        json_put(message, "content", json_pack("[o]", history_text_block(text, false)));
    const json_t *blocks = json_at(message, "content");
    if (json_array_size(blocks) > 0) {
        history_mark(json_array_get(blocks, json_array_size(blocks) - 1));
        json_array_set(copy, last, message);
    }
    return copy;
}
