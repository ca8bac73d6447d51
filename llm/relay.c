#include "llm/relay.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "llm/client.h"

#define MAX_IDLE_CONNECTIONS 16

enum relay_request {
    RELAY_POST, /* model, deadline, body -> the parts below, in their order */
    RELAY_HIDE, /* a text -> the same without the secrets */
};

/* The first number of each answer. */
enum relay_part {
    RELAY_HEAD, /* status, headers */
    RELAY_DATA, /* any number of these */
    RELAY_END,
};

struct relay {
    const struct llm_options *options;
    pthread_mutex_t lock;
    struct http_client *idle[MAX_IDLE_CONNECTIONS];
    size_t idle_count;
};

struct relay_exchange {
    const struct llm_options *options;
    struct rpc_line *line;
    int status;
    struct buf error_body;
};

struct relay *relay_new(const struct llm_options *options)
{
    struct relay *relay = xcalloc(1, sizeof *relay);
    *relay = (struct relay){.options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    return relay;
}

void relay_free(struct relay *relay)
{
    while (relay != NULL && relay->idle_count > 0)
        http_client_free(relay->idle[--relay->idle_count]);
    free(relay);
}

static struct http_client *borrow(struct relay *relay)
{
    LOCKED(&relay->lock);
    if (relay->idle_count > 0)
        return relay->idle[--relay->idle_count];
    return client_connection(relay->options);
}

static void give_back(struct relay *relay, struct http_client *http)
{
    LOCKED(&relay->lock);
    if (relay->idle_count < MAX_IDLE_CONNECTIONS)
        relay->idle[relay->idle_count++] = http;
    else
        http_client_free(http);
}

/* Servers like to quote the key in their errors. */
static bool pass_on(const struct relay_exchange *x, enum relay_part part, struct span bytes,
                    struct error *err)
{
    AUTO_BUF copy = BUF_INIT(bytes.len);
    buf_add(&copy, bytes);
    attempt_hide_secrets(copy.data, copy.len, x->options);
    const struct rpc_message answer = {.numbers = {part, x->status}, .bytes = buf_span(&copy)};
    return rpc_answer(x->line, &answer, err);
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    struct relay_exchange *x = context;
    AUTO_BUF packed = {0};
    x->status = response->status;
    return pass_on(x, RELAY_HEAD, rpc_pack(&response->headers, &packed), err);
}

/* An error is held back until it is whole, since a chunk may end in the middle of the key. */
static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct relay_exchange *x = context;
    if (x->status == 200)
        return pass_on(x, RELAY_DATA, bytes, err);
    buf_add(&x->error_body, bytes);
    return buf_check(&x->error_body, "the error", err);
}

static bool has_hung_up(void *context)
{
    const struct relay_exchange *x = context;
    struct pollfd line = {.fd = x->line->fd, .events = POLLRDHUP};
    return poll(&line, 1, 0) > 0;
}

static bool is_named(const char *model, const char *name)
{
    return name != NULL && strcmp(model, name) == 0;
}

static bool post(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *err)
{
    struct relay *relay = context;
    const struct llm_options *options = relay->options;

    /* With some providers it is part of the URL. */
    const char *model = request->texts[0];
    if (!is_named(model, options->model) && !is_named(model, options->fallback_model))
        return error_set(err, ERR_REFUSED, "the settings name no such model");

    const struct llm_attempt attempt = {.options = options,
                                        .provider = client_provider_for(options),
                                        .model = model,
                                        .http = borrow(relay),
                                        .body = request->bytes,
                                        .by = {request->numbers[0]}};
    struct relay_exchange x = {options, line, 0, BUF_INIT(ATTEMPT_ERROR_MAX_BYTES)};
    const struct http_request callbacks = {
        .on_headers = on_headers, .on_body = on_body, .is_cancelled = has_hung_up, .context = &x};
    AUTO_HTTP_RESPONSE response = {0};
    bool whole = attempt_post(&attempt, callbacks, &response, err);
    give_back(relay, attempt.http);

    AUTO_BUF error_body = x.error_body;
    if (error_body.len > 0 && !pass_on(&x, RELAY_DATA, buf_span(&error_body), err))
        return false;
    return whole && pass_on(&x, RELAY_END, span_of(""), err);
}

static bool hide(void *context, const struct rpc_message *request, struct rpc_line *line,
                 struct error *err)
{
    const struct relay *relay = context;
    const struct relay_exchange x = {.options = relay->options, .line = line};
    return pass_on(&x, RELAY_DATA, request->bytes, err);
}

static const struct rpc_rule rules[] = {
    [RELAY_POST] = {.handle = post, .texts = 1, .max_bytes = ATTEMPT_BODY_MAX_BYTES},
    [RELAY_HIDE] = {.handle = hide, .max_bytes = ATTEMPT_BODY_MAX_BYTES},
};

const struct rpc_table relay_requests = {rules, ARRAY_LEN(rules)};

bool relay_post(const struct llm_attempt *attempt, struct http_request request,
                struct http_response *response, struct error *err)
{
    const struct rpc_message question = {.type = RELAY_POST,
                                         .numbers = {attempt->by.at_ms},
                                         .texts = {attempt->model},
                                         .bytes = attempt->body};
    AUTO_FD line = -1;
    AUTO_RPC part = {0};
    if (!rpc_dial(*attempt->options->relay, &line, err) || !rpc_ask_on(line, &question, &part, err))
        return false;
    response->status = (int)part.numbers[1];
    rpc_unpack(part.bytes, &response->headers);
    if (!request.on_headers(request.context, response, err))
        return false;
    while (rpc_await(line, &part, err)) {
        if (part.numbers[0] == RELAY_END)
            return true;
        if (!request.on_body(request.context, part.bytes, err))
            return false;
    }
    return false;
}

void relay_hide_secrets(int link, char *text, size_t len)
{
    const struct rpc_message question = {.type = RELAY_HIDE, .bytes = span_bytes(text, len)};
    AUTO_RPC answer = {0};
    struct error ignored = {0};
    if (len == 0)
        return;
    if (rpc_ask(link, &question, &answer, &ignored) && answer.bytes.len == len)
        memcpy(text, answer.bytes.data, len);
    else
        memset(text, '*', len);
}
