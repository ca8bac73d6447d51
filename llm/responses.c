/* OpenAI's Responses API. */
#include <string.h>

#include "llm/provider.h"

static char *make_url(const char *base, const char *model)
{
    (void)model;
    return xasprintf("%s/responses", base);
}

/* From gpt-5.6 on, a prefix is shared only up to a mark. Earlier models refuse one. */
static bool needs_marks(const char *model)
{
    const char *family = strcasestr(model, "gpt-");
    struct span version = span_of(family == NULL ? NULL : family + strlen("gpt-"));
    uint64_t major = 0, minor = 0;
    if (!span_take_decimal(&version, &major))
        return false;
    bool has_minor = span_skip(&version, ".") && span_take_decimal(&version, &minor);
    return major > 5 || (major == 5 && has_minor && minor >= 6);
}

static void open_history(json_t *history, const struct llm_task *task, struct span own, bool marked)
{
    if (marked)
        history_add_user_blocks(history, json_pack("[{ss so s{ss}}]", "type", "input_text", "text",
                                                   json_text(task->shared),
                                                   "prompt_cache_breakpoint", "mode", "explicit"));
    else
        history_add_message(history, "user", task->shared);
    history_add_message(history, "user", own);
}

static void add_results(json_t *history, const json_t *results)
{
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result) {
        json_array_append_new(history,
                              json_pack("{ss sO sO}", "type", "function_call_output", "call_id",
                                        json_at(result, "id"), "output", json_at(result, "text")));
    }
}

static json_t *make_request(const struct prompt *prompt)
{
    json_t *request = json_object();
    json_put_str(request, "model", prompt->model);
    json_put_int(request, "max_output_tokens", prompt->output_tokens);
    json_put_bool(request, "stream", true);
    /* By default the vendor keeps the conversation, and with it the code. */
    json_put_bool(request, "store", false);
    json_push(request, "include", json_string("reasoning.encrypted_content"));
    json_put_str(request, "prompt_cache_key", prompt->cache_key);
    if (prompt->options->effort != NULL)
        json_put(request, "reasoning", json_pack("{ss}", "effort", prompt->options->effort));
    size_t i;
    json_t *tool;
    json_array_foreach (prompt->task->tools, i, tool) {
        json_t *function = json_copy(tool);
        json_put_str(function, "type", "function");
        json_put_bool(function, "strict", false);
        json_push(request, "tools", function);
    }
    json_put(request, "instructions", json_text(prompt->task->system));
    json_put(request, "input", json_incref(prompt->history));
    return request;
}

/* Deltas are of no use here: each item comes again, whole, when it is done. */
static bool read_event(struct draft *draft, json_t *event, struct error *err)
{
    draft->has_output |= span_starts(json_span_at(event, "type"), "response.output_item.");
    if (json_is_at(event, "type", "response.output_item.done"))
        return draft_push(draft->response, "output", json_at(event, "item"), err);
    if (json_is_at(event, "type", "response.completed") ||
        json_is_at(event, "type", "response.incomplete") ||
        json_is_at(event, "type", "response.failed")) {
        json_object_update_missing(draft->response, json_at(event, "response"));
        /* Azure says why it failed only in the event after. */
        draft->ended = !json_is_at(event, "type", "response.failed") ||
                       json_is_object(json_at(event, "response.error"));
    }
    return true;
}

static struct llm_usage read_usage(const json_t *response)
{
    const json_t *details = json_at(response, "usage.input_tokens_details");
    return (struct llm_usage){
        .input_tokens = reply_tokens_at(response, "usage.input_tokens"),
        .cached_tokens = reply_tokens_at(details, "cached_tokens"),
        .cache_write_tokens = reply_tokens_at(details, "cache_write_tokens"),
        .output_tokens = reply_tokens_at(response, "usage.output_tokens"),
    };
}

static void read_status(const json_t *response, struct reply *reply)
{
    struct span status = json_span_at(response, "status");
    struct span reason = json_span_at(response, "incomplete_details.reason");
    if (span_is(status, "completed"))
        return;
    if (span_is(reason, "max_output_tokens"))
        reply_cut_off(reply);
    else if (span_is(reason, "content_filter"))
        reply_refused(reply, reason);
    else if (span_is(status, "failed"))
        reply_fail(reply, OUTCOME_TRANSIENT, "the model's server failed, and gave no reason");
    else
        reply_unknown_stop(reply, reason.len > 0 ? reason : status);
}

static void read_message(const json_t *message, struct reply *reply)
{
    size_t i;
    json_t *part;
    json_array_foreach (json_at(message, "content"), i, part) {
        if (json_is_at(part, "type", "output_text"))
            buf_add(&reply->text, json_span_at(part, "text"));
        else if (json_is_at(part, "type", "refusal"))
            reply_refused(reply, json_span_at(part, "refusal"));
    }
}

static void read_response(json_t *response, const json_t *history, struct reply *reply)
{
    (void)history;
    read_status(response, reply);
    size_t i;
    json_t *item;
    json_array_foreach (json_at(response, "output"), i, item) {
        if (json_is_at(item, "type", "message"))
            read_message(item, reply);
        else if (json_is_at(item, "type", "function_call"))
            reply_add_call(reply, json_span_at(item, "call_id"), json_span_at(item, "name"),
                           json_at(item, "arguments"));
        json_array_append(reply->items, item);
    }
}

const struct provider provider_responses = {
    .url = make_url,
    .needs_marks = needs_marks,
    .open = open_history,
    .add_results = add_results,
    .request = make_request,
    .read_event = read_event,
    .read_usage = read_usage,
    .read_response = read_response,
};
