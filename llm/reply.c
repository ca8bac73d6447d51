#include "llm/reply.h"

#include <stdio.h>

#include "base/text.h"

#define TEXT_MAX_BYTES (4 * MIB)
#define QUOTE_MAX_BYTES 400
#define TOKENS_MAX INT64_C(1000000000)

void llm_usage_add(struct llm_usage *total, const struct llm_usage *more)
{
    total->input_tokens += more->input_tokens;
    total->cached_tokens += more->cached_tokens;
    total->cache_write_tokens += more->cache_write_tokens;
    total->output_tokens += more->output_tokens;
}

struct reply reply_init(void)
{
    return (struct reply){
        .items = json_array(), .calls = json_array(), .text = BUF_INIT(TEXT_MAX_BYTES)};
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
        return ERR_UNAVAILABLE;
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
    category = text_head(category, QUOTE_MAX_BYTES);
    reply_fail(reply, OUTCOME_FAILED, "the model refused the task%s%.*s",
               category.len > 0 ? ": " : "", SPAN_ARG(category));
}

void reply_unknown_stop(struct reply *reply, struct span reason)
{
    reason = text_head(reason, QUOTE_MAX_BYTES);
    reply_fail(reply, OUTCOME_FAILED, "the model stopped for an unknown reason, \"%.*s\"",
               SPAN_ARG(reason));
}

/* One kind of error, known by its status, a name, or words in its message. */
struct error_class {
    const char *meaning;
    enum reply_outcome outcome;
    int statuses[3];
    const char *name_endings[8];
    const char *phrases[5];
};

/* In order: a spent quota has the status of a rate limit, and is not one. */
static const struct error_class error_classes[] = {
    {"the model's account is out of credit or past its spending limit",
     OUTCOME_BARRED,
     {402},
     {"insufficient_quota", "credit_balance_exhausted", "_spend_limit_exceeded",
      "_spend_limit_reached", "organization_usage_limit_exceeded", "billing_error"},
     {"credit balance is too low", "API usage limits"}},
    {"the conversation does not fit the model's context",
     OUTCOME_OVERFLOW,
     {413},
     {"context_length_exceeded", "exceed_context_size_error", "request_too_large"},
     {"prompt is too long", "maximum context length", "exceeds the context window"}},
    {"the model refused the task",
     OUTCOME_FAILED,
     {0},
     {"cyber_policy", "bio_policy", "invalid_prompt"},
     {NULL}},
    {"the model's server could not read the model's tool call",
     OUTCOME_CUT_OFF,
     {0},
     {NULL},
     {"Failed to parse tool call", "Failed to parse input"}},
    {"the model's server refused the key",
     OUTCOME_BARRED,
     {401},
     {"authentication_error", "invalid_api_key"},
     {NULL}},
    {"the model's server denied access", OUTCOME_BARRED, {403}, {"permission_error"}, {NULL}},
    {"the model's server knows no such model or URL",
     OUTCOME_BARRED,
     {404},
     {"not_found_error", "model_not_found"},
     {NULL}},
    {"the model's server is limiting requests",
     OUTCOME_TRANSIENT,
     {429},
     {"rate_limit_error", "rate_limit_exceeded", "slow_down"},
     {NULL}},
    {"the model's server failed",
     OUTCOME_TRANSIENT,
     {408, 409},
     {"api_error", "timeout_error", "overloaded_error", "server_error", "server_is_overloaded"},
     {NULL}},
};

static bool has_name(const json_t *error, const char *ending)
{
    return span_ends(json_span_at(error, "type"), ending) ||
           span_ends(json_span_at(error, "code"), ending) ||
           span_ends(json_span_at(error, "details.error_code"), ending);
}

static bool is_of_class(const struct error_class *class, int64_t status, const json_t *error,
                        struct span message)
{
    bool found = false;
    for (const int *s = class->statuses; *s != 0; s++)
        found |= *s == status;
    for (const char *const *ending = class->name_endings; *ending != NULL; ending++)
        found |= has_name(error, *ending);
    for (const char *const *phrase = class->phrases; *phrase != NULL; phrase++)
        found |= span_contains(message, *phrase);
    return found;
}

static const struct error_class *classify(int64_t status, const json_t *error, struct span message)
{
    static const struct error_class server = {.outcome = OUTCOME_TRANSIENT,
                                              .meaning = "the model's server failed"};
    static const struct error_class request = {.outcome = OUTCOME_FAILED,
                                               .meaning = "the model's server refused the request"};
    for (size_t i = 0; i < ARRAY_LEN(error_classes); i++) {
        if (is_of_class(&error_classes[i], status, error, message))
            return &error_classes[i];
    }
    return status >= 500 ? &server : &request;
}

void reply_read_error(struct reply *reply, int status, const json_t *error)
{
    struct span message =
        json_is_string(error) ? span_of(json_string_value(error)) : json_span_at(error, "message");
    /* Gateways put the upstream status in `code`. */
    int64_t meant = status != 0 ? status : json_int_at(error, "code", 0);
    const struct error_class *class = classify(meant, error, message);

    /* These errors are published, and one about a key tends to quote part of it. */
    message = text_head(message, class->statuses[0] == 401 ? 0 : QUOTE_MAX_BYTES);
    char code[32] = "";
    if (status != 0)
        snprintf(code, sizeof code, " (HTTP %d)", status);
    reply_fail(reply, class->outcome, "%s%s%s%.*s", class->meaning, code,
               message.len > 0 ? ": " : "", SPAN_ARG(message));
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
