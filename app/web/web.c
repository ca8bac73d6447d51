#include "app/web/web.h"

#include <signal.h>
#include <stdlib.h>

#include "app/protocol/link.h"
#include "app/protocol/metrics.h"
#include "app/web/batcher.h"
#include "app/web/confinement.h"
#include "app/web/intake.h"
#include "app/web/worker_link.h"
#include "base/fs.h"
#include "base/log.h"
#include "webhooks/listener.h"
#include "webhooks/tls.h"

struct web {
    const struct settings *settings;
    struct broker_links broker;
    char *url;
    struct receiver *receiver;
    struct intake *intake; /* NULL in front of a lone worker */
    struct batcher *status;
    struct worker_link worker;
    _Atomic int64_t certificate_expiry; /* 0 without TLS */
};

static volatile sig_atomic_t stop_requested;
static volatile sig_atomic_t reload_requested;

static void answer_readiness(const struct web *web, struct request *request)
{
    if (web->intake != NULL && !intake_is_ready(web->intake))
        request_answer_line(request, 503, "deliveries cannot be stored");
    else if (web->worker.fd >= 0 && !web->worker.ready)
        request_answer_line(request, 503,
                            "the worker cannot take jobs: see glovebox_worker_fault in /metrics");
    else
        request_answer_line(request, 200, "ready");
}

static void add_receiver_metrics(struct buf *out, const struct receiver_counts *counts)
{
    static const char *const reasons[RECEIVER_DROP_COUNT] = {
        [RECEIVER_DROP_SLOW] = "slow",
        [RECEIVER_DROP_CROWDED] = "crowded",
        [RECEIVER_DROP_MEMORY] = "memory",
    };
    metrics_add(out, "http_connections", "Open connections.", counts->connections);
    metrics_add(out, "http_buffered_bytes", "Memory held by requests.", counts->buffered_bytes);
    metrics_add(out, "http_too_large_total", "Requests answered with 413.", counts->too_large);
    metrics_describe(out, "http_dropped_total", "Connections that were cut, by the reason.");
    for (size_t i = 0; i < RECEIVER_DROP_COUNT; i++)
        metrics_add_labelled(out, "http_dropped_total", "reason", reasons[i], counts->dropped[i]);
}

static void answer_metrics(const struct web *web, struct request *request)
{
    AUTO_BUF out = BUF_INIT(2 * METRICS_MAX_BYTES);
    add_receiver_metrics(&out, receiver_counts(web->receiver));
    if (web->certificate_expiry != 0)
        metrics_add(&out, "certificate_expiry_timestamp_seconds", "When the certificate expires.",
                    web->certificate_expiry);
    if (web->intake != NULL)
        intake_add_metrics(web->intake, &out);
    if (web->worker.fd >= 0)
        metrics_add(&out, "worker_ready", "1 if the worker can take jobs.", web->worker.ready);
    buf_add(&out, buf_span(&web->worker.metrics));
    request_answer(request, 200, "text/plain; version=0.0.4; charset=utf-8", buf_span(&out));
}

static struct deadline answer_status(void *context, void **requests, size_t count)
{
    struct web *web = context;
    if (count > 0 && web->worker.fd >= 0)
        worker_link_refresh(&web->worker);
    for (size_t i = 0; i < count; i++) {
        struct request *request = requests[i];
        if (span_is(request->path, "/readyz"))
            answer_readiness(web, request);
        else
            answer_metrics(web, request);
    }
    return DEADLINE_NEVER;
}

static void route(void *context, struct request *request)
{
    struct web *web = context;
    bool is_webhook = web->intake != NULL && span_is(request->path, "/webhook");
    bool is_health = span_is(request->path, "/healthz");
    bool is_status = span_is(request->path, "/readyz") || span_is(request->path, "/metrics");
    bool is_read = span_is(request->method, "GET") || span_is(request->method, "HEAD");

    if (!is_webhook && !is_health && !is_status)
        request_answer_line(request, 404, "not found");
    else if (is_webhook && span_is(request->method, "POST"))
        intake_handle(web->intake, request);
    else if (is_webhook || !is_read)
        request_refuse_method(request, is_webhook ? "POST" : "GET, HEAD");
    else if (request->body.len > 0) /* a waiting request's memory cannot be taken back */
        request_answer_line(request, 400, "this request takes no body");
    else if (is_health)
        request_answer_line(request, 200, "ok");
    else
        batcher_add(web->status, request);
}

static bool read_pem(int broker_fd, enum broker_request request, const char *path, struct buf *out,
                     struct error *err)
{
    return broker_fd < 0 ? fs_read(path, out, err)
                         : link_ask(broker_fd, request, span_of(""), out, err);
}

static bool load_tls(const struct settings *settings, int broker_fd, SSL_CTX **out,
                     struct error *err)
{
    const char *chain = settings_get(settings, "TLS_CERT");
    const char *key = settings_get(settings, "TLS_KEY");
    if (chain == NULL && key == NULL)
        return true;
    if (chain == NULL || key == NULL)
        return error_set(err, ERR_INVALID, "GLOVEBOX_TLS_%s is not set, but GLOVEBOX_TLS_%s is",
                         key == NULL ? "KEY" : "CERT", key == NULL ? "CERT" : "KEY");
    AUTO_TLS tls = NULL;
    AUTO_BUF chain_pem = BUF_INIT(BROKER_FILE_MAX_BYTES);
    AUTO_BUF key_pem = BUF_INIT(BROKER_FILE_MAX_BYTES);
    if (!read_pem(broker_fd, BROKER_READ_CHAIN, chain, &chain_pem, err) ||
        !tls_open(chain, buf_span(&chain_pem), &tls, err))
        return error_wrap(err, "GLOVEBOX_TLS_CERT");
    if (!read_pem(broker_fd, BROKER_READ_KEY, key, &key_pem, err) ||
        !tls_add_key(tls, key, buf_span(&key_pem), err))
        return error_wrap(err, "GLOVEBOX_TLS_KEY");
    *out = TAKE(tls);
    return true;
}

bool web_load_tls(const struct settings *settings, SSL_CTX **out, struct error *err)
{
    return load_tls(settings, -1, out, err);
}

static void use_tls(struct web *web, SSL_CTX *tls)
{
    web->certificate_expiry = tls_expiry(tls);
    receiver_use_tls(web->receiver, tls);
}

static void reload_certificate(struct web *web)
{
    struct error err = {0};
    AUTO_TLS tls = NULL;
    if (!load_tls(web->settings, web->broker.certificate, &tls, &err)) {
        log_error("keeping the old certificate: %s", err.message);
    } else if (tls != NULL) {
        use_tls(web, tls);
        log_info("reloaded the certificate");
    }
}

bool web_open(const struct settings *settings, bool receives, struct broker_links broker,
              int worker_fd, struct web **out, struct error *err)
{
    AUTO(web) web = xcalloc(1, sizeof *web);
    web->settings = settings;
    web->broker = broker;
    web->worker.fd = worker_fd;
    AUTO_FD listen_fd = -1;
    if (!listener_open(settings_get(settings, "LISTEN"), &listen_fd, err))
        return error_wrap(err, "GLOVEBOX_LISTEN");
    AUTO_FREE char *address = listener_address(listen_fd);

    /* The host's policy for TLS is in files. */
    if (OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL) != 1)
        return error_set(err, ERR_SYSTEM, "cannot set up OpenSSL");
    if (!confine(&web_filter, err))
        return error_wrap(err, "the web process cannot be confined");

    AUTO_TLS tls = NULL;
    if (!load_tls(settings, broker.certificate, &tls, err))
        return false;
    if (receives && !intake_open(settings, broker, &web->intake, err))
        return false;
    if (!batcher_start(answer_status, web, &web->status, err))
        return false;
    web->url = xasprintf("%s://%s", tls == NULL ? "http" : "https", address);
    web->receiver = receiver_new(TAKE_FD(listen_fd), route, web);
    if (tls != NULL)
        use_tls(web, tls);
    *out = TAKE(web);
    return true;
}

void web_free(struct web *web)
{
    if (web == NULL)
        return;
    receiver_stop(web->receiver);
    batcher_free(web->status);
    intake_free(web->intake);
    receiver_free(web->receiver);
    worker_link_release(&web->worker);
    free(web->url);
    free(web);
}

static void on_signal(int signal)
{
    if (signal == SIGHUP)
        reload_requested = 1;
    else
        stop_requested = 1;
}

static void catch_signal(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigaction(signal, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void web_run(struct web *web, bool interruptible)
{
    catch_signal(SIGTERM);
    catch_signal(SIGHUP);
    if (interruptible)
        catch_signal(SIGINT);
    log_info("listening on %s", web->url);
    while (!stop_requested) {
        if (reload_requested) {
            reload_requested = 0;
            reload_certificate(web);
        }
        receiver_turn(web->receiver);
    }
}
