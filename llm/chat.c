/* Chat Completions, as the many servers that imitate it really speak it. */
#include <ctype.h>
#include <string.h>

#include "base/crypto.h"
#include "llm/arguments.h"
#include "llm/provider.h"

#define ARGUMENTS_MAX_BYTES (8 * MIB)
#define CONTENT_MAX_BYTES (32 * MIB)

/* Not every gateway marks Claude's cache by itself. */
static bool needs_marks(const char *model)
{
    return strcasestr(model, "claude") != NULL;
}

static char *make_url(const char *base, const char *model)
{
    (void)model;
    return xasprintf("%s/chat/completions", base);
}

/* One user message, since some chat templates refuse two in a row. */
static void open_history(json_t *history, const struct llm_task *task, struct span own, bool marked)
{
    history_add_message(history, "system", task->system);
    if (marked) {
        history_add_user_blocks(history, json_pack("[oo]", history_text_block(task->shared, true),
                                                   history_text_block(own, false)));
        return;
    }
    AUTO_BUF text = BUF_INIT(task->shared.len + own.len + 1);
    buf_add(&text, task->shared);
    buf_add_byte(&text, '\n');
    buf_add(&text, own);
    history_add_message(history, "user", buf_span(&text));
}

/* `content` is text, or a list of parts of which some are. */
static void add_content(struct buf *out, const json_t *content)
{
    if (json_is_string(content))
        buf_add(out, span_bytes(json_string_value(content), json_string_length(content)));
    size_t i;
    json_t *part;
    json_array_foreach (content, i, part) {
        if (json_is_at(part, "type", "text"))
            buf_add(out, json_span_at(part, "text"));
    }
}

/* A word is a token at least, however well the text around it packs. The model's own turns
 * are left out, since chat templates drop parts of them. */
static int64_t fewest_tokens(const json_t *history)
{
    int64_t words = 0;
    size_t i;
    json_t *message;
    json_array_foreach (history, i, message) {
        AUTO_BUF text = BUF_INIT(CONTENT_MAX_BYTES);
        if (!json_is_at(message, "role", "assistant"))
            add_content(&text, json_at(message, "content"));
        bool in_word = false;
        for (size_t at = 0; at < text.len; at++) {
            unsigned char byte = (unsigned char)text.data[at];
            bool is_letter = isalnum(byte) || byte > 0x7f;
            words += is_letter && !in_word;
            in_word = is_letter;
        }
    }
    return words;
}

static void add_results(json_t *history, const json_t *results)
{
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result) {
        json_array_append_new(history,
                              json_pack("{ss sO sO}", "role", "tool", "tool_call_id",
                                        json_at(result, "id"), "content", json_at(result, "text")));
    }
}

static json_t *make_request(const struct prompt *prompt)
{
    json_t *request = json_object();
    json_put_str(request, "model", prompt->model);
    json_put_int(request, prompt->options->cap_field, prompt->output_tokens);
    json_put_bool(request, "stream", true);
    json_put(request, "stream_options", json_pack("{sb}", "include_usage", true));
    json_put_str(request, "reasoning_effort", prompt->options->effort);
    size_t i;
    json_t *tool;
    json_array_foreach (prompt->task->tools, i, tool)
        json_push(request, "tools", json_pack("{ss sO}", "type", "function", "function", tool));
    json_put(request, "messages",
             prompt->marked ? history_with_end_marked(prompt->history)
                            : json_incref(prompt->history));
    return request;
}

static json_t *first_choice(const json_t *response)
{
    return json_array_get(json_at(response, "choices"), 0);
}

static json_t *latest_with_index(const json_t *calls, int64_t index)
{
    for (size_t i = json_array_size(calls); i-- > 0;) {
        if (index < 0 || json_int_at(json_array_get(calls, i), "index", -1) == index)
            return json_array_get(calls, i);
    }
    return NULL;
}

/* The call that a piece extends, or NULL if it starts one. Some servers send no
 * index, or always 0; then only a new id, or a name without one, tells. */
static json_t *call_to_extend(const json_t *calls, const json_t *piece)
{
    json_t *call = latest_with_index(calls, json_int_at(piece, "index", -1));
    if (json_span_at(piece, "id").len > 0)
        return json_equal(json_at(piece, "id"), json_at(call, "id")) ? call : NULL;
    bool named_again =
        json_span_at(piece, "function.name").len > 0 && json_span_at(call, "function.name").len > 0;
    return named_again ? NULL : call;
}

static bool merge_call(struct draft *draft, json_t *message, json_t *piece, struct error *err)
{
    json_t *call = call_to_extend(json_at(message, "tool_calls"), piece);
    if (call == NULL)
        return draft_push(message, "tool_calls", piece, err);

    json_object_update_missing(call, piece);
    json_t *function = json_at(call, "function");
    json_t *more = json_at(piece, "function");
    if (function == more)
        return true;
    if (json_span_at(function, "name").len == 0)
        json_object_set(function, "name", json_at(more, "name"));
    if (json_is_object(json_at(more, "arguments")))
        json_object_set(function, "arguments", json_at(more, "arguments"));
    struct span text = json_span_at(more, "arguments");
    return text.len == 0 || draft_append(draft, function, "arguments", text, err);
}

static bool merge_calls(struct draft *draft, json_t *message, json_t *pieces, struct error *err)
{
    size_t i;
    json_t *piece;
    json_array_foreach (pieces, i, piece) {
        if (!merge_call(draft, message, piece, err))
            return false;
    }
    return true;
}

/* The block of reasoning that a piece extends, or NULL if it starts one. A signature ends a
 * block, and what is encrypted comes whole. */
static json_t *reasoning_to_extend(const json_t *blocks, const json_t *piece)
{
    json_t *last = json_array_get(blocks, json_array_size(blocks) - 1);
    bool is_same = json_equal(json_at(last, "type"), json_at(piece, "type")) &&
                   json_int_at(last, "index", -1) == json_int_at(piece, "index", -1);
    bool is_whole = json_span_at(last, "signature").len > 0 || json_at(last, "data") != NULL;
    return is_same && !is_whole ? last : NULL;
}

static bool extend_reasoning(struct draft *draft, json_t *block, json_t *piece, struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (piece, key, value) {
        bool is_text = strcmp(key, "text") == 0 || strcmp(key, "summary") == 0;
        if (is_text && !draft_append(draft, block, key, json_span_at(piece, key), err))
            return false;
        if (!is_text && !json_is_null(value))
            json_object_set(block, key, value);
    }
    return true;
}

/* OpenRouter streams each block in pieces, and its signature holds only for the whole. */
static bool merge_reasoning(struct draft *draft, json_t *message, json_t *pieces, struct error *err)
{
    size_t i;
    json_t *piece;
    json_array_foreach (pieces, i, piece) {
        json_t *block = reasoning_to_extend(json_at(message, "reasoning_details"), piece);
        bool merged = block == NULL ? draft_push(message, "reasoning_details", piece, err)
                                    : extend_reasoning(draft, block, piece, err);
        if (!merged)
            return false;
    }
    return true;
}

static bool merge_content(struct draft *draft, json_t *message, const json_t *content,
                          struct error *err)
{
    AUTO_BUF text = BUF_INIT(CONTENT_MAX_BYTES);
    add_content(&text, content);
    return draft_append(draft, message, "content", buf_span(&text), err);
}

/* Unknown fields are merged too: some servers want their reasoning back. */
static bool merge_field(struct draft *draft, json_t *message, const char *key, json_t *value,
                        struct error *err)
{
    if (strcmp(key, "role") == 0 || json_is_null(value))
        return true;
    draft->has_output |= json_string_length(value) > 0 || json_array_size(value) > 0;
    if (strcmp(key, "tool_calls") == 0)
        return merge_calls(draft, message, value, err);
    if (strcmp(key, "reasoning_details") == 0)
        return merge_reasoning(draft, message, value, err);
    if (strcmp(key, "content") == 0)
        return merge_content(draft, message, value, err);
    if (json_is_string(value))
        return draft_append(draft, message, key,
                            span_bytes(json_string_value(value), json_string_length(value)), err);
    if (json_array_extend(json_object_get(message, key), value) < 0)
        json_object_set(message, key, value);
    return true;
}

static bool read_event(struct draft *draft, json_t *event, struct error *err)
{
    if (first_choice(draft->response) == NULL)
        json_push(draft->response, "choices", json_pack("{s{}}", "message"));
    if (json_is_object(json_at(event, "usage")))
        json_object_set(draft->response, "usage", json_at(event, "usage"));

    json_t *choice = first_choice(draft->response);
    const json_t *chunk = first_choice(event);
    if (json_span_at(chunk, "finish_reason").len > 0)
        json_object_set(choice, "finish_reason", json_at(chunk, "finish_reason"));
    json_t *delta = json_at(chunk, "delta");
    const char *key;
    json_t *value;
    json_object_foreach (delta, key, value) {
        if (!merge_field(draft, json_at(choice, "message"), key, value, err))
            return false;
    }
    return true;
}

static struct llm_usage read_usage(const json_t *response)
{
    /* OpenRouter's name, and LiteLLM's. */
    int64_t written = reply_tokens_at(response, "usage.prompt_tokens_details.cache_write_tokens");
    if (written == 0)
        written = reply_tokens_at(response, "usage.cache_creation_input_tokens");
    return (struct llm_usage){
        .cache_write_tokens = written,
        .input_tokens = reply_tokens_at(response, "usage.prompt_tokens"),
        .cached_tokens = reply_tokens_at(response, "usage.prompt_tokens_details.cached_tokens"),
        .output_tokens = reply_tokens_at(response, "usage.completion_tokens"),
    };
}

static void read_finish_reason(const json_t *choice, struct reply *reply)
{
    struct span reason = json_span_at(choice, "finish_reason");
    struct span refusal = json_span_at(choice, "message.refusal");
    if (refusal.len > 0 || span_is(reason, "content_filter"))
        reply_refused(reply, refusal);
    else if (span_is(reason, "length"))
        reply_cut_off(reply);
    else if (span_ends(reason, "MALFORMED_FUNCTION_CALL") ||
             span_is(reason, "malformed_function_call"))
        reply_fail(reply, OUTCOME_GARBLED,
                   "the model's server could not read the model's tool call");
    else if (reason.len == 0 || span_is(reason, "error"))
        reply_fail(reply, OUTCOME_TRANSIENT, "the model's reply ended without a reason");
    else if (!span_is(reason, "stop") && !span_is(reason, "tool_calls"))
        reply_unknown_stop(reply, reason);
}

static bool any_has(const json_t *objects, const char *key, const json_t *value)
{
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        if (json_equal(json_object_get(object, key), value))
            return true;
    }
    return false;
}

static void settle_id(json_t *call, const json_t *history, const struct reply *reply)
{
    const json_t *id = json_at(call, "id");
    if (json_span_at(call, "id").len > 0 && !any_has(history, "tool_call_id", id) &&
        !any_has(reply->calls, "id", id))
        return;
    char made[25];
    crypto_random_id(made, sizeof made);
    json_put(call, "id", json_sprintf("call_%s", made));
}

/* Servers parse the arguments in a history, and fail on ones that are broken. */
static void settle_arguments(json_t *function, struct span given)
{
    AUTO_JSON exact = NULL;
    struct error ignored = {0};
    if (json_parse(given, &exact, &ignored) && json_is_object(exact)) {
        json_put(function, "arguments", json_text(given));
        return;
    }
    AUTO_JSON repaired = arguments_or_empty(given);
    AUTO_BUF text = BUF_INIT(ARGUMENTS_MAX_BYTES);
    json_add_to_buf(&text, repaired);
    json_put(function, "arguments", json_text(buf_span(&text)));
}

static void read_call(json_t *call, const json_t *history, struct reply *reply)
{
    json_object_del(call, "index");
    json_put_str(call, "type", "function");
    settle_id(call, history, reply);
    reply_add_call(reply, json_span_at(call, "id"), json_span_at(call, "function.name"),
                   json_at(call, "function.arguments"));
    const json_t *added = json_array_get(reply->calls, json_array_size(reply->calls) - 1);
    settle_arguments(json_at(call, "function"), json_span_at(added, "arguments"));
}

static void read_response(json_t *response, const json_t *history, struct reply *reply)
{
    const json_t *choice = first_choice(response);
    read_finish_reason(choice, reply);
    json_t *message = json_at(choice, "message");
    const json_t *calls = json_at(message, "tool_calls");
    if (json_array_size(calls) > DRAFT_MAX_PARTS) {
        reply_fail(reply, OUTCOME_FAILED, "the model's reply has too many tool calls");
        return;
    }
    add_content(&reply->text, json_at(message, "content"));
    if (json_is_array(json_at(message, "content")))
        json_put(message, "content", json_text(buf_span(&reply->text)));
    size_t i;
    json_t *call;
    json_array_foreach (calls, i, call)
        read_call(call, history, reply);

    json_put_str(message, "role", "assistant");
    if (json_at(message, "content") == NULL)
        json_put(message, "content", json_null());
    if (reply->text.len > 0 || json_array_size(calls) > 0)
        json_array_append(reply->items, message);
}

const struct provider provider_chat = {
    .last_event = "[DONE]",
    .url = make_url,
    .needs_marks = needs_marks,
    .fewest_tokens = fewest_tokens,
    .open = open_history,
    .add_results = add_results,
    .request = make_request,
    .read_event = read_event,
    .read_usage = read_usage,
    .read_response = read_response,
};
