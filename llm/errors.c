/* reply_read_error(): what each server's errors mean. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "llm/reply.h"

#define MESSAGE_MAX_BYTES (8 * KIB)
#define WAIT_MAX_MS (24 * HOUR_MS)

/* One kind of error, known by its status, a name, or words in its message. */
struct error_class {
    const char *meaning;
    enum reply_outcome outcome;
    int statuses[3];
    const char *name_endings[8];
    const char *phrases[20];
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
     {
         "prompt is too long",                                 /* Anthropic */
         "exceed context limit", "exceeds the context window", /* OpenAI */
         "tokens exceed the configured limit",
         "request too large",      /* more than a whole minute's limit, so no wait helps */
         "maximum context length", /* vLLM, OpenRouter, Mistral */
         "maximum number of tokens allowed",                                 /* Gemini */
         "input is too long",                                                /* Bedrock */
         "too many input tokens", "prompt too long",                         /* Ollama */
         "exceeds the context length", "exceeds the available context size", /* llama.cpp */
         "than the context length",                                          /* LM Studio */
         "than the model's context length",                                  /* SGLang, Together */
         "maximum prompt length",                                            /* xAI */
         "reduce the length of the messages",                                /* Groq */
         "ContextWindowExceededError",                                       /* LiteLLM */
     }},
    {"the model refused the task",
     OUTCOME_DECLINED,
     {0},
     {"cyber_policy", "bio_policy", "invalid_prompt", "content_filter"},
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
     OUTCOME_LIMITED,
     {429},
     {"rate_limit_error", "rate_limit_exceeded", "slow_down", "too_many_requests"},
     {NULL}},
    {"the model's server failed",
     OUTCOME_TRANSIENT,
     {408, 409},
     {"api_error", "timeout_error", "overloaded_error", "server_error", "server_is_overloaded",
      "no_capacity"},
     {NULL}},
    {"the model's server refused a cache mark",
     OUTCOME_BAD_MARK,
     {0},
     {NULL},
     {"prompt_cache_breakpoint", "cache_control"}},
};

static bool has_name(const json_t *error, const char *ending)
{
    return span_ends(json_span_at(error, "type"), ending) ||
           span_ends(json_span_at(error, "code"), ending) ||
           span_ends(json_span_at(error, "details.error_code"), ending);
}

static bool is_of_class(const struct error_class *class, int64_t status, const json_t *error,
                        const char *message)
{
    bool found = false;
    for (const int *s = class->statuses; *s != 0; s++)
        found |= *s == status;
    for (const char *const *ending = class->name_endings; *ending != NULL; ending++)
        found |= has_name(error, *ending);
    for (const char *const *phrase = class->phrases; *phrase != NULL; phrase++)
        found |= strcasestr(message, *phrase) != NULL;
    return found;
}

static const struct error_class *classify(int64_t status, const json_t *error, const char *message)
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

/* Takes one part of a time such as "1m30.5s", "250ms" or "6 seconds". */
static bool take_time(struct span *text, int64_t *ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"ms", 1}, {"milli", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}};
    uint64_t count = 0, fraction = 0;
    if (!span_take_decimal(text, &count))
        return false;
    bool round_up = span_skip(text, ".") && span_take_decimal(text, &fraction) && fraction > 0;
    span_skip(text, " ");
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        if (span_skip(text, units[i].name)) {
            *ms = ((int64_t)MIN_OF(count, (uint64_t)WAIT_MAX_MS) + round_up) * units[i].ms;
            return true;
        }
    }
    return false;
}

/* An error inside a stream has no Retry-After. Returns -1 if its words name no wait. */
static int64_t wait_in(const char *message)
{
    static const char *const leads[] = {"try again in ", "retry after ", "retry in "};
    for (size_t i = 0; i < ARRAY_LEN(leads); i++) {
        const char *at = strcasestr(message, leads[i]);
        struct span rest = span_of(at == NULL ? NULL : at + strlen(leads[i]));
        int64_t total = 0;
        for (int64_t part = 0; take_time(&rest, &part);)
            total = MIN_OF(total + part, WAIT_MAX_MS);
        if (total > 0)
            return total;
    }
    return -1;
}

/* Gateways put the upstream status in `code`, as a number or as text. */
static int64_t status_in(const json_t *error)
{
    uint64_t status = 0;
    if (span_to_number(json_span_at(error, "code"), 599, &status))
        return (int64_t)status;
    return json_int_at(error, "code", 0);
}

void reply_read_error(struct reply *reply, int status, const json_t *error)
{
    struct span said =
        json_is_string(error) ? span_of(json_string_value(error)) : json_span_at(error, "message");
    AUTO_FREE char *message = span_dup(text_head(said, MESSAGE_MAX_BYTES));
    const struct error_class *class =
        classify(status != 0 ? status : status_in(error), error, message);
    reply->wait_ms = wait_in(message);

    /* These errors are published, and one about a key tends to quote part of it. */
    said = text_head(said, class->statuses[0] == 401 ? 0 : REPLY_QUOTE_MAX_BYTES);
    char code[32] = "";
    if (status != 0)
        snprintf(code, sizeof code, " (HTTP %d)", status);
    reply_fail(reply, class->outcome, "%s%s%s%.*s", class->meaning, code, said.len > 0 ? ": " : "",
               SPAN_ARG(said));
}
