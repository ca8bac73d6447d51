#include "llm/attempt.h"

#include <string.h>

#include "base/log.h"
#include "llm/relay.h"
#include "llm/stream.h"

#define BYTES_PER_TOKEN 4

/* Shorter keys, such as a local server's "test", are also ordinary words. */
#define SECRET_KEY_MIN_BYTES 8

struct body_receiver {
    const struct llm_attempt *attempt;
    struct stream *stream; /* NULL unless the status is 200 */
    struct buf error_body;
    bool had_enough;
};

int64_t attempt_guess_tokens(size_t bytes)
{
    return (int64_t)(bytes / BYTES_PER_TOKEN) + 1;
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    (void)err;
    struct body_receiver *receiver = context;
    bool is_json = span_contains(span_of(http_header(response, "Content-Type")), "json");
    if (response->status == 200)
        receiver->stream = stream_new(receiver->attempt->provider, is_json);
    return true;
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct body_receiver *receiver = context;
    if (receiver->stream == NULL) {
        buf_add(&receiver->error_body, bytes);
        return buf_check(&receiver->error_body, "the error", err);
    }
    receiver->had_enough = !stream_feed(receiver->stream, bytes);
    if (stream_began(receiver->stream))
        receiver->attempt->on_begin(receiver->attempt->context);
    /* Hang up, rather than rely on the server to. */
    return !receiver->had_enough || error_set(err, ERR_CLOSED, "the reply is over");
}

static char *key_header(const struct llm_options *options)
{
    if (options->api_key == NULL)
        return NULL;
    if (options->key_header != NULL)
        return xasprintf("%s: %s", options->key_header, options->api_key);
    return xasprintf("Authorization: Bearer %s", options->api_key);
}

/* The operator's header replaces ours of the same name. */
static void add_header(const char **headers, size_t *count, const char *header)
{
    if (header == NULL)
        return;
    size_t name_len = strcspn(header, ":") + 1;
    for (size_t i = 0; i < *count; i++) {
        if (strncasecmp(headers[i], header, name_len) == 0)
            return;
    }
    headers[(*count)++] = header;
}

bool attempt_post(const struct llm_attempt *attempt, struct http_request request,
                  struct http_response *response, struct error *err)
{
    AUTO_FREE char *url = attempt->provider->url(attempt->options->url, attempt->model);
    AUTO_SECRET key = key_header(attempt->options);
    const char *headers[LLM_HEADERS_MAX + 4] = {0};
    size_t count = 0;
    for (const char *const *h = attempt->options->headers;
         h != NULL && *h != NULL && count < LLM_HEADERS_MAX; h++)
        headers[count++] = *h;
    add_header(headers, &count, "Content-Type: application/json");
    add_header(headers, &count, attempt->provider->header);
    add_header(headers, &count, key);

    request.method = "POST";
    request.url = url;
    request.headers = headers;
    request.body = attempt->body;
    request.by = attempt->by;
    request.idle_timeout_ms = attempt->options->idle_timeout_ms;
    return http_send(attempt->http, &request, response, err);
}

static bool post(struct body_receiver *receiver, struct http_response *response, struct error *err)
{
    const struct llm_attempt *attempt = receiver->attempt;
    struct http_request request = {
        .on_headers = on_headers, .on_body = on_body, .context = receiver};
    bool whole = attempt->options->relay != NULL ? relay_post(attempt, request, response, err)
                                                 : attempt_post(attempt, request, response, err);
    return whole || receiver->had_enough;
}

static void read_refusal(const struct http_response *response, struct span body,
                         struct reply *reply)
{
    AUTO_JSON document = NULL;
    struct error ignored = {0};
    const json_t *error = NULL;
    if (json_parse(body, &document, &ignored)) {
        /* Gemini wraps the error in an array, and vLLM in nothing. */
        const json_t *first = json_is_array(document) ? json_array_get(document, 0) : document;
        error = json_at(first, "error") != NULL ? json_at(first, "error") : first;
    }
    reply_read_error(reply, response->status, error);

    /* The server's advice decides only what we cannot tell ourselves. */
    struct span advice = span_of(http_header(response, "x-should-retry"));
    if (reply_may_pass(reply) && span_is(advice, "false"))
        reply->outcome = OUTCOME_FAILED;
    else if (reply->outcome == OUTCOME_FAILED && span_is(advice, "true"))
        reply->outcome = OUTCOME_TRANSIENT;
}

/* A budget must hold even when the server counts nothing, or breaks off first. */
static void guess_missing_usage(const struct llm_attempt *attempt, struct reply *reply)
{
    if (reply->usage.input_tokens > 0)
        return;
    AUTO_BUF items = BUF_INIT(64 * MIB);
    json_add_to_buf(&items, reply->items);
    reply->usage.input_tokens = attempt_guess_tokens(attempt->body.len);
    reply->usage.output_tokens = attempt_guess_tokens(items.len);
    reply->usage_is_guess = true;
}

static void hide_key(char *text, size_t text_len, const char *key)
{
    size_t len = span_of(key).len;
    if (len < SECRET_KEY_MIN_BYTES || text_len == 0)
        return;
    for (char *at; (at = memmem(text, text_len, key, len)) != NULL;)
        memset(at, at[0] == '*' ? '#' : '*', len);
}

void attempt_hide_secrets(char *text, size_t len, const struct llm_options *options)
{
    if (options->relay != NULL)
        relay_hide_secrets(*options->relay, text, len);
    hide_key(text, len, options->api_key);
    hide_key(text, len, options->aws.secret);
    for (const char *const *h = options->headers; h != NULL && *h != NULL; h++)
        hide_key(text, len, *h + strcspn(*h, " ") + 1);
}

static void log_failure(const struct http_response *response, const struct reply *reply)
{
    const char *id = http_header(response, "request-id");
    if (id == NULL)
        id = http_header(response, "x-request-id");
    if (id != NULL)
        log_info("model request %s: %s", id, reply->why.message);
}

static int64_t asked_wait_ms(const struct http_response *response)
{
    struct span exact = span_of(http_header(response, "retry-after-ms"));
    uint64_t ms = 0;
    if (span_take_decimal(&exact, &ms))
        return (int64_t)MIN_OF(ms, INT32_MAX);
    return http_retry_after_ms(response);
}

void attempt_send(const struct llm_attempt *attempt, struct reply *reply)
{
    struct body_receiver receiver = {.attempt = attempt,
                                     .error_body = BUF_INIT(ATTEMPT_ERROR_MAX_BYTES)};
    AUTO_HTTP_RESPONSE response = {0};
    struct error err = {0};
    bool whole = post(&receiver, &response, &err);
    AUTO(stream) stream = receiver.stream;
    AUTO_BUF error_body = receiver.error_body;

    if (stream != NULL) {
        stream_finish(stream, attempt->history, whole ? NULL : err.message, reply);
        if (reply_may_pass(reply) && !stream_has_output(stream))
            reply->usage = (struct llm_usage){0};
        else if (stream_has_output(stream) || reply->outcome == OUTCOME_COMPLETE)
            guess_missing_usage(attempt, reply);
    } else if (response.status != 0) {
        /* Now, since a quote may end in the middle of one. */
        attempt_hide_secrets(error_body.data, error_body.len, attempt->options);
        read_refusal(&response, buf_span(&error_body), reply);
    } else {
        bool may_pass = err.kind == ERR_UNAVAILABLE || err.kind == ERR_TIMEOUT;
        reply_fail(reply, may_pass ? OUTCOME_TRANSIENT : OUTCOME_BARRED,
                   "cannot reach the model's server: %s", err.message);
    }

    /* Some proxies give their own errors as the model's text. */
    attempt_hide_secrets(reply->text.data, reply->text.len, attempt->options);
    if (reply->why.kind != ERR_NONE) {
        attempt_hide_secrets(reply->why.message, strlen(reply->why.message), attempt->options);
        log_failure(&response, reply);
    }
    if (reply_may_pass(reply) && deadline_passed(attempt->by))
        reply_fail(reply, OUTCOME_FAILED, "time ran out while waiting for the model");
    int64_t asked_ms = asked_wait_ms(&response);
    if (asked_ms >= 0)
        reply->wait_ms = asked_ms;
}
