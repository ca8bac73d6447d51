#include "app/review/gateway/upstream.h"

#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/thread.h"

#define TRANSFER_MAX_MS (2 * HOUR_MS)
#define SILENCE_MAX_MS (2 * MINUTE_MS)
#define DROPPED_MAX_BYTES MIB
#define IDLE_CLIENTS_MAX 16

struct upstream {
    struct http_options options;
    pthread_mutex_t lock;
    struct http_client *idle[IDLE_CLIENTS_MAX];
    size_t idle_count;
};

struct transfer {
    const struct exchange *x;
    const struct http_request *request;
    bool wanted;
    size_t dropped;
};

struct upstream *upstream_new(struct http_options options)
{
    struct upstream *upstream = xcalloc(1, sizeof *upstream);
    upstream->options = options;
    pthread_mutex_init(&upstream->lock, NULL);
    return upstream;
}

void upstream_free(struct upstream *upstream)
{
    if (upstream == NULL)
        return;
    for (size_t i = 0; i < upstream->idle_count; i++)
        http_client_free(upstream->idle[i]);
    pthread_mutex_destroy(&upstream->lock);
    free(upstream);
}

static struct http_client *borrow(struct upstream *upstream)
{
    LOCKED(&upstream->lock);
    if (upstream->idle_count > 0)
        return upstream->idle[--upstream->idle_count];
    return http_client_new(&upstream->options);
}

static void give_back(struct upstream *upstream, struct http_client *client)
{
    LOCKED(&upstream->lock);
    if (upstream->idle_count < IDLE_CLIENTS_MAX)
        upstream->idle[upstream->idle_count++] = client;
    else
        http_client_free(client);
}

static bool on_headers(void *context, const struct http_response *response, struct error *err)
{
    struct transfer *t = context;
    t->wanted = response->status == 200;
    return !t->wanted || t->request->on_headers == NULL ||
           t->request->on_headers(t->request->context, response, err);
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct transfer *t = context;
    if (t->wanted)
        return t->request->on_body(t->request->context, bytes, err);
    t->dropped += bytes.len;
    return t->dropped <= DROPPED_MAX_BYTES ||
           error_set(err, ERR_TOO_BIG, "the upstream's error page is too large");
}

static bool is_cancelled(void *context)
{
    const struct transfer *t = context;
    return exchange_is_over(t->x);
}

bool upstream_send(struct upstream *upstream, const struct exchange *x,
                   const struct http_request *request, struct http_response *response,
                   struct error *err)
{
    struct transfer t = {.x = x, .request = request};
    struct http_request limited = *request;
    limited.by = deadline_in(TRANSFER_MAX_MS);
    limited.idle_timeout_ms = SILENCE_MAX_MS;
    limited.on_headers = on_headers;
    limited.on_body = on_body;
    limited.is_cancelled = is_cancelled;
    limited.context = &t;

    struct http_client *client = borrow(upstream);
    bool ok = http_send(client, &limited, response, err);
    give_back(upstream, client);
    return ok;
}

bool upstream_redirects(const struct http_response *response)
{
    int status = response->status;
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

bool upstream_location(const char *url, const struct http_response *response, struct url *out,
                       struct error *err)
{
    const char *location = http_header(response, "Location");
    if (location == NULL || !url_resolve(url, location, out, err))
        return error_set(err, ERR_PROTOCOL, "the upstream redirects to no valid URL");
    return true;
}

char *upstream_basic_auth(const char *credentials)
{
    AUTO_BUF header = BUF_INIT(2 * strlen(credentials) + KIB);
    buf_add_str(&header, "Authorization: Basic ");
    crypto_add_base64(&header, span_of(credentials));
    return buf_take(&header);
}
