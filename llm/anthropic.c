/* Anthropic's Messages API. */
#include "base/text.h"
#include "llm/arguments.h"
#include "llm/provider.h"

/* Not a field of the API: where a tool's input gathers until it is whole. */
#define INPUT_TEXT "partial_json"

/* Google's Vertex has the model in the path, and the version in the body. */
static bool is_vertex(const char *base)
{
    return span_ends(span_of(base), "/publishers/anthropic");
}

static char *make_url(const char *base, const char *model)
{
    if (!is_vertex(base))
        return xasprintf("%s/v1/messages", base);
    AUTO_BUF name = BUF_INIT(4 * KIB);
    text_add_url_escaped(&name, span_of(model), "@");
    return xasprintf("%s/models/%s:streamRawPredict", base, buf_str(&name));
}

static bool needs_marks(const char *model)
{
    (void)model;
    return true;
}

static void open_history(json_t *history, const struct llm_task *task, struct span own, bool marked)
{
    history_add_user_blocks(history, json_pack("[oo]", history_text_block(task->shared, marked),
                                               history_text_block(own, false)));
}

static void add_results(json_t *history, const json_t *results)
{
    json_t *blocks = json_array();
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result) {
        json_array_append_new(blocks,
                              json_pack("{ss sO sO sO}", "type", "tool_result", "tool_use_id",
                                        json_at(result, "id"), "content", json_at(result, "text"),
                                        "is_error", json_at(result, "failed")));
    }
    history_add_user_blocks(history, blocks);
}

static json_t *make_request(const struct prompt *prompt)
{
    json_t *request = json_object();
    bool vertex = is_vertex(prompt->options->url);
    if (vertex)
        json_put_str(request, "anthropic_version", "vertex-2023-10-16");
    else
        json_put_str(request, "model", prompt->model);
    json_put_int(request, "max_tokens", prompt->output_tokens);
    json_put_bool(request, "stream", true);
    if (prompt->marked && !vertex)
        history_mark(request);
    if (prompt->options->effort != NULL)
        json_put(request, "output_config", json_pack("{ss}", "effort", prompt->options->effort));
    size_t i;
    json_t *tool;
    json_array_foreach (prompt->task->tools, i, tool) {
        json_push(request, "tools",
                  json_pack("{sO sO sO}", "name", json_at(tool, "name"), "description",
                            json_at(tool, "description"), "input_schema",
                            json_at(tool, "parameters")));
    }
    json_put(request, "system", json_text(prompt->task->system));
    json_put(request, "messages",
             prompt->marked && vertex ? history_with_end_marked(prompt->history)
                                      : json_incref(prompt->history));
    return request;
}

static bool read_block_delta(struct draft *draft, const json_t *event, struct error *err)
{
    static const char *const fields[][2] = {
        {"text_delta", "text"},
        {"thinking_delta", "thinking"},
        {"signature_delta", "signature"},
        {"input_json_delta", INPUT_TEXT},
    };
    const json_t *delta = json_at(event, "delta");
    size_t index = (size_t)json_int_at(event, "index", -1);
    json_t *block = json_array_get(json_at(draft->response, "content"), index);
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (json_is_at(delta, "type", fields[i][0]))
            return draft_append(draft, block, fields[i][1], json_span_at(delta, fields[i][1]), err);
    }
    return true;
}

/* Counts are totals, and a null one means that it has not changed. */
static void update_usage(json_t *response, json_t *usage)
{
    if (!json_is_object(json_at(response, "usage")))
        json_put(response, "usage", json_object());
    const char *key;
    json_t *count;
    json_object_foreach (usage, key, count) {
        if (json_is_integer(count))
            json_object_set(json_at(response, "usage"), key, count);
    }
}

static bool read_event(struct draft *draft, json_t *event, struct error *err)
{
    json_t *response = draft->response;
    if (json_is_at(event, "type", "content_block_start")) {
        draft->has_output = true;
        return draft_push(response, "content", json_at(event, "content_block"), err);
    }
    if (json_is_at(event, "type", "content_block_delta"))
        return read_block_delta(draft, event, err);

    if (json_is_at(event, "type", "message_start")) {
        update_usage(response, json_at(event, "message.usage"));
    } else if (json_is_at(event, "type", "message_delta")) {
        json_object_set(response, "stop_reason", json_at(event, "delta.stop_reason"));
        json_object_set(response, "stop_details", json_at(event, "delta.stop_details"));
        update_usage(response, json_at(event, "usage"));
    } else if (json_is_at(event, "type", "message_stop")) {
        draft->ended = true;
    }
    return true;
}

static struct llm_usage read_usage(const json_t *response)
{
    struct llm_usage usage = {
        .input_tokens = reply_tokens_at(response, "usage.input_tokens"),
        .cached_tokens = reply_tokens_at(response, "usage.cache_read_input_tokens"),
        .cache_write_tokens = reply_tokens_at(response, "usage.cache_creation_input_tokens"),
        .output_tokens = reply_tokens_at(response, "usage.output_tokens"),
    };
    usage.input_tokens += usage.cached_tokens + usage.cache_write_tokens;
    return usage;
}

static void read_stop_reason(const json_t *response, struct reply *reply)
{
    struct span reason = json_span_at(response, "stop_reason");
    if (span_is(reason, "pause_turn"))
        reply->outcome = OUTCOME_PAUSED;
    else if (span_is(reason, "max_tokens"))
        reply_cut_off(reply);
    else if (span_is(reason, "model_context_window_exceeded"))
        reply_fail(reply, OUTCOME_OVERFLOW, "the conversation does not fit the model's context");
    else if (span_is(reason, "refusal"))
        reply_refused(reply, json_span_at(response, "stop_details.category"));
    else if (span_is(reason, "schema_enforcement_failed"))
        reply_fail(reply, OUTCOME_GARBLED, "the model's tool call did not fit its schema");
    else if (!span_is(reason, "tool_use") && !span_is(reason, "end_turn") &&
             !span_is(reason, "stop_sequence"))
        reply_unknown_stop(reply, reason);
}

/* Hands the input on as it came. The history may only hold an object. */
static void settle_input(json_t *block, struct reply *reply, bool is_call)
{
    struct span text = json_span_at(block, INPUT_TEXT);
    if (is_call)
        reply_add_call(reply, json_span_at(block, "id"), json_span_at(block, "name"),
                       json_at(block, text.len > 0 ? INPUT_TEXT : "input"));
    if (text.len > 0 || (is_call && !json_is_object(json_at(block, "input"))))
        json_put(block, "input", arguments_or_empty(text));
    json_object_del(block, INPUT_TEXT);
}

static void read_response(json_t *response, const json_t *history, struct reply *reply)
{
    (void)history;
    read_stop_reason(response, reply);
    AUTO_JSON message = json_pack("{ss}", "role", "assistant");
    size_t i;
    json_t *block;
    json_array_foreach (json_at(response, "content"), i, block) {
        bool is_text = json_is_at(block, "type", "text");
        /* The API sends empty text blocks, and refuses to take them back. */
        if (is_text && span_trim(json_span_at(block, "text")).len == 0)
            continue;
        if (is_text)
            buf_add(&reply->text, json_span_at(block, "text"));
        settle_input(block, reply, json_is_at(block, "type", "tool_use"));
        json_push(message, "content", json_incref(block));
    }
    if (json_at(message, "content") != NULL)
        json_array_append(reply->items, message);
}

const struct provider provider_anthropic = {
    .header = "anthropic-version: 2026-10-21",
    .url = make_url,
    .needs_marks = needs_marks,
    .open = open_history,
    .add_results = add_results,
    .request = make_request,
    .read_event = read_event,
    .read_usage = read_usage,
    .read_response = read_response,
};
