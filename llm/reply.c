#include "llm/reply.h"

#include "base/text.h"

#define TEXT_MAX_BYTES (4 * MIB)
#define TOKENS_MAX INT64_C(1000000000)

void llm_usage_add(struct llm_usage *total, const struct llm_usage *more)
{
    total->input_tokens += more->input_tokens;
    total->cached_tokens += more->cached_tokens;
    total->cache_write_tokens += more->cache_write_tokens;
    total->output_tokens += more->output_tokens;
    total->used_fallback |= more->used_fallback;
}

struct reply reply_init(void)
{
    return (struct reply){.items = json_array(),
                          .calls = json_array(),
                          .text = BUF_INIT(TEXT_MAX_BYTES),
                          .wait_ms = -1};
}

void reply_release(struct reply *reply)
{
    json_decref(reply->items);
    json_decref(reply->calls);
    buf_release(&reply->text);
}

static enum error_kind kind_of(enum reply_outcome outcome)
{
    switch (outcome) {
    case OUTCOME_OVERFLOW:
        return ERR_TOO_BIG;
    case OUTCOME_TRANSIENT:
    case OUTCOME_LIMITED:
        return ERR_UNAVAILABLE;
    case OUTCOME_DECLINED:
    case OUTCOME_BAD_MARK:
    case OUTCOME_FAILED:
    case OUTCOME_BARRED:
        return ERR_REFUSED;
    default:
        return ERR_PROTOCOL;
    }
}

void reply_fail(struct reply *reply, enum reply_outcome outcome, const char *fmt, ...)
{
    AUTO_BUF raw = BUF_INIT(TEXT_MAX_BYTES);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&raw, fmt, ap);
    va_end(ap);

    AUTO_BUF line = BUF_INIT(sizeof reply->why.message - 1);
    text_add_line(&line, buf_span(&raw));
    reply->outcome = outcome;
    error_record(&reply->why, kind_of(outcome), "%s", buf_str(&line));
}

void reply_cut_off(struct reply *reply)
{
    reply_fail(reply, OUTCOME_CUT_OFF, "the model's reply was cut off at the output cap");
}

void reply_refused(struct reply *reply, struct span category)
{
    category = text_head(category, REPLY_QUOTE_MAX_BYTES);
    reply_fail(reply, OUTCOME_DECLINED, "the model refused the task%s%.*s",
               category.len > 0 ? ": " : "", SPAN_ARG(category));
}

void reply_unknown_stop(struct reply *reply, struct span reason)
{
    reason = text_head(reason, REPLY_QUOTE_MAX_BYTES);
    reply_fail(reply, OUTCOME_FAILED, "the model stopped for an unknown reason, \"%.*s\"",
               SPAN_ARG(reason));
}

bool reply_may_pass(const struct reply *reply)
{
    return reply->outcome == OUTCOME_TRANSIENT || reply->outcome == OUTCOME_LIMITED;
}

void reply_add_call(struct reply *reply, struct span id, struct span name, const json_t *arguments)
{
    AUTO_BUF text = BUF_INIT(TEXT_MAX_BYTES);
    if (json_is_string(arguments))
        buf_add(&text, span_bytes(json_string_value(arguments), json_string_length(arguments)));
    else if (arguments != NULL && !json_is_null(arguments))
        json_add_to_buf(&text, arguments);
    json_array_append_new(reply->calls,
                          json_pack("{so so so}", "id", json_text(id), "name", json_text(name),
                                    "arguments", json_text(buf_span(&text))));
}

int64_t reply_tokens_at(const json_t *response, const char *path)
{
    int64_t count = json_int_at(response, path, 0);
    return MIN_OF(MAX_OF(count, 0), TOKENS_MAX);
}
