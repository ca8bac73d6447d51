#include "app/review/gateway/upstream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/crypto.h"
#include "base/thread.h"

#define TRANSFER_MAX_MS (2 * HOUR_MS)
#define SILENCE_MAX_MS (2 * MINUTE_MS)
#define DROPPED_MAX_BYTES MIB
#define IDLE_CLIENTS_MAX 16
/* A guest that hangs up after this long without a byte has given up on the upstream. */
#define STALLED_MS (10 * SECOND_MS)
/* A request waits this long for a Retry-After to pass. Package managers wait little longer. */
#define HOLD_MAX_MS (10 * SECOND_MS)
#define PAUSE_MAX_MS (24 * HOUR_MS)

/* An upstream that has asked to be left alone. */
struct pause {
    char *origin;
    struct outage outage;
};

struct upstream {
    struct http_options options;
    pthread_mutex_t lock;
    struct http_client *idle[IDLE_CLIENTS_MAX];
    size_t idle_count;
    struct pause *pauses;
    size_t pause_count;
};

struct transfer {
    const struct exchange *x;
    const struct http_request *request;
    bool wanted;
    size_t dropped;
    bool unwanted; /* the request's own callback ended it */
    struct deadline stalled_at;
};

struct upstream *upstream_new(struct http_options options)
{
    struct upstream *upstream = xcalloc(1, sizeof *upstream);
    upstream->options = options;
    pthread_mutex_init(&upstream->lock, NULL);
    return upstream;
}

void upstream_close_idle(struct upstream *upstream)
{
    LOCKED(&upstream->lock);
    while (upstream->idle_count > 0)
        http_client_free(upstream->idle[--upstream->idle_count]);
}

void upstream_free(struct upstream *upstream)
{
    if (upstream == NULL)
        return;
    upstream_close_idle(upstream);
    for (size_t i = 0; i < upstream->pause_count; i++)
        free(upstream->pauses[i].origin);
    free(upstream->pauses);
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
    if (t->wanted && t->request->on_headers != NULL)
        t->unwanted = !t->request->on_headers(t->request->context, response, err);
    t->stalled_at = deadline_in(STALLED_MS);
    return !t->unwanted;
}

static bool on_body(void *context, struct span bytes, struct error *err)
{
    struct transfer *t = context;
    if (t->wanted) {
        t->unwanted = !t->request->on_body(t->request->context, bytes, err);
        t->stalled_at = deadline_in(STALLED_MS);
        return !t->unwanted;
    }
    t->dropped += bytes.len;
    return t->dropped <= DROPPED_MAX_BYTES ||
           error_set(err, ERR_TOO_BIG, "the upstream's error page is too large");
}

static bool is_cancelled(void *context)
{
    const struct transfer *t = context;
    return exchange_is_over(t->x);
}

/* Call it with the lock held. */
static struct pause *find_pause(struct upstream *upstream, const char *origin)
{
    for (size_t i = 0; i < upstream->pause_count; i++) {
        if (strcmp(upstream->pauses[i].origin, origin) == 0)
            return &upstream->pauses[i];
    }
    return NULL;
}

static struct outage pause_of(struct upstream *upstream, const char *origin)
{
    LOCKED(&upstream->lock);
    const struct pause *pause = find_pause(upstream, origin);
    return pause == NULL ? (struct outage){0} : pause->outage;
}

static void start_pause(struct upstream *upstream, const char *origin, const struct outage *outage)
{
    LOCKED(&upstream->lock);
    struct pause *pause = find_pause(upstream, origin);
    if (pause == NULL) {
        pause = ARRAY_PUSH(upstream->pauses, upstream->pause_count);
        pause->origin = xstrdup(origin);
    }
    pause->outage = *outage;
}

static bool await_turn(struct upstream *upstream, const char *origin, struct exchange *x,
                       struct error *err)
{
    struct outage pause = pause_of(upstream, origin);
    if (deadline_left_ms(pause.retry_at) <= HOLD_MAX_MS && exchange_wait(x, pause.retry_at))
        return true;
    x->outage = pause;
    return error_set(err, ERR_UNAVAILABLE, "%s, and asked us to wait", pause.cause);
}

static void note_answer(struct upstream *upstream, const char *origin, struct exchange *x,
                        const struct http_response *response)
{
    if (response->status != 408 && response->status != 429 && response->status < 500)
        return;
    snprintf(x->outage.cause, sizeof x->outage.cause, "%.200s answered %d", origin,
             response->status);
    int64_t wait_ms = http_retry_after_ms(response);
    if (wait_ms <= 0)
        return;
    x->outage.retry_at = deadline_in(MIN_OF(wait_ms, PAUSE_MAX_MS));
    start_pause(upstream, origin, &x->outage);
}

static void note_failure(const struct transfer *t, const char *origin, struct exchange *x,
                         const struct error *err)
{
    struct outage *outage = &x->outage;
    if (t->unwanted)
        return;
    if (!exchange_is_over(x))
        snprintf(outage->cause, sizeof outage->cause, "%.250s", err->message);
    else if (deadline_passed(t->stalled_at))
        snprintf(outage->cause, sizeof outage->cause, "%.200s stopped answering", origin);
}

bool upstream_send(struct upstream *upstream, struct exchange *x,
                   const struct http_request *request, struct http_response *response,
                   struct error *err)
{
    AUTO_URL url = {0};
    if (!url_parse(request->url, &url, err) || !await_turn(upstream, url.origin, x, err))
        return false;

    struct transfer t = {.x = x, .request = request, .stalled_at = deadline_in(STALLED_MS)};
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
    if (ok)
        note_answer(upstream, url.origin, x, response);
    else
        note_failure(&t, url.origin, x, err);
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
