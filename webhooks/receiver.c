/* receiver.c: the only file that knows h2o.
 *
 * h2o buffers a whole request before the handler sees it, and caps neither the
 * number of connections nor their memory together. So after each turn of the
 * loop we look at every connection, and drop the late and the large. */
#include "webhooks/receiver.h"

#define H2O_USE_LIBUV 0
#include <fcntl.h>
#include <h2o.h>
#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/deadline.h"

_Static_assert(H2O_VERSION_MAJOR == 2 && H2O_VERSION_MINOR == 2,
               "this file relies on how 2.2 works");

#define MAX_CONNECTIONS 1024
#define SPARE_DESCRIPTORS 64
#define ACCEPTS_PER_TURN 16
#define TURN_MS 500

/* Room for three of the largest bodies, whose buffers double up to 32 MiB. */
#define MAX_BUFFERED_BYTES (100 * MIB)

/* What the kernel holds for more connections than this is too much to read
 * unseen, so it is counted too. That costs a system call for each. */
#define CROWD 64

/* From the first byte of a request to its last, and for writing an answer. */
#define REQUEST_TIMEOUT_MS (15 * SECOND_MS)

/* Between requests. Longer than a proxy's usual minute, so the proxy closes first. */
#define IDLE_TIMEOUT_MS (75 * SECOND_MS)

#define DRAIN_TIMEOUT_MS (5 * SECOND_MS)

enum connection_state {
    CONNECTION_READING,
    CONNECTION_HANDLED, /* the handler has its request */
    CONNECTION_TRUSTED, /* and has vouched for it, so it is never dropped */
    CONNECTION_IDLE,
    CONNECTION_DROPPED, /* h2o will close it on its next read or write */
};

struct connection {
    h2o_linklist_t link;
    struct receiver *receiver;
    h2o_socket_t *socket;
    enum connection_state state;
    struct deadline by;
    size_t unread_bytes; /* in the kernel; known only in a crowd */
};

struct receiver {
    h2o_globalconf_t config;
    h2o_context_t context;
    h2o_accept_ctx_t accepting;
    h2o_multithread_receiver_t answers;
    h2o_socket_t *listener;
    h2o_linklist_t connections; /* oldest first */
    int64_t max_connections;
    struct receiver_counts counts;
    request_handler *handle;
    void *handle_context;
};

/* Lives in the pool of its h2o request. */
struct receiver_exchange {
    struct request request;
    h2o_multithread_message_t message;
    h2o_req_t *req;
    struct connection *connection;
    int status;
    const char *content_type;
    const char *allowed;
    char *answer;
    size_t answer_len;
};

static struct receiver *receiver_of(h2o_req_t *req)
{
    return H2O_STRUCT_FROM_MEMBER(struct receiver, context, req->conn->ctx);
}

static h2o_socket_t *socket_of(h2o_req_t *req)
{
    return req->conn->callbacks->get_socket(req->conn);
}

/* The one after `c`, or the first if that is NULL. */
static struct connection *next_of(struct receiver *r, const struct connection *c)
{
    h2o_linklist_t *link = c == NULL ? r->connections.next : c->link.next;
    return link == &r->connections ? NULL : H2O_STRUCT_FROM_MEMBER(struct connection, link, link);
}

static void on_close(void *data)
{
    struct connection *c = data;
    c->receiver->counts.connections--;
    h2o_linklist_unlink(&c->link);
    free(c);
}

static void track(struct receiver *r, h2o_socket_t *socket)
{
    struct connection *c = xcalloc(1, sizeof *c);
    *c =
        (struct connection){.receiver = r, .socket = socket, .by = deadline_in(REQUEST_TIMEOUT_MS)};
    h2o_linklist_insert(&r->connections, &c->link);
    socket->on_close.cb = on_close;
    socket->on_close.data = c;
    r->counts.connections++;
}

/* Only h2o may close its socket, so break the connection under it. Unlike
 * shutdown(), connecting to AF_UNSPEC also discards what is waiting to be read. A
 * confined process may connect only with a length that holds no address. */
static void drop(struct connection *c)
{
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    int fd = h2o_socket_get_fd(c->socket);
    if (connect(fd, &nowhere, sizeof nowhere.sa_family) < 0)
        shutdown(fd, SHUT_RDWR);
    c->state = CONNECTION_DROPPED;
}

/* Unlike drop(), this lets the last answer reach the peer. */
static void hang_up(struct connection *c)
{
    shutdown(h2o_socket_get_fd(c->socket), SHUT_RDWR);
    c->state = CONNECTION_DROPPED;
}

/* Requests that were already buffered still come through a dropped connection. */
static void set_state(struct connection *c, enum connection_state state)
{
    if (c->state != CONNECTION_DROPPED)
        c->state = state;
}

static void drop_for(struct connection *c, enum receiver_drop reason)
{
    c->receiver->counts.dropped[reason]++;
    drop(c);
}

static bool may_drop(const struct connection *c)
{
    return c->state != CONNECTION_TRUSTED && c->state != CONNECTION_DROPPED;
}

/* Refusing newcomers instead would let idle strangers lock GitHub out. */
static void drop_oldest(struct receiver *r)
{
    for (struct connection *c = NULL; (c = next_of(r, c)) != NULL;) {
        if (may_drop(c)) {
            drop_for(c, RECEIVER_DROP_CROWDED);
            return;
        }
    }
}

static size_t count_unread(const struct connection *c)
{
    int bytes = 0;
    if (c->receiver->counts.connections > CROWD)
        ioctl(h2o_socket_get_fd(c->socket), FIONREAD, &bytes);
    return (size_t)bytes;
}

static size_t buffered_bytes(const struct connection *c)
{
    const h2o_buffer_t *input = c->socket->input;
    if (c->state == CONNECTION_DROPPED)
        return 0;
    return c->unread_bytes + (input->bytes == NULL ? 0 : input->capacity);
}

/* Returns how much that frees. */
static size_t drop_largest(struct receiver *r)
{
    struct connection *largest = NULL;
    size_t most = 0;
    for (struct connection *c = NULL; (c = next_of(r, c)) != NULL;) {
        if (may_drop(c) && buffered_bytes(c) > most) {
            largest = c;
            most = buffered_bytes(c);
        }
    }
    if (largest != NULL)
        drop_for(largest, RECEIVER_DROP_MEMORY);
    return most;
}

static void enforce_deadline(struct connection *c, int64_t now_ms)
{
    if (c->state == CONNECTION_IDLE && c->socket->input->size > 0) {
        c->state = CONNECTION_READING;
        c->by = deadline_in(REQUEST_TIMEOUT_MS);
    }
    if (c->state == CONNECTION_READING && now_ms >= c->by.at_ms)
        drop_for(c, RECEIVER_DROP_SLOW);
    else if (c->state == CONNECTION_IDLE && now_ms >= c->by.at_ms)
        hang_up(c);
}

static void enforce_limits(struct receiver *r)
{
    int64_t now_ms = clock_monotonic_ms();
    size_t total = 0;
    for (struct connection *c = NULL; (c = next_of(r, c)) != NULL;) {
        enforce_deadline(c, now_ms);
        c->unread_bytes = count_unread(c);
        total += buffered_bytes(c);
    }
    for (size_t freed = 1; total > MAX_BUFFERED_BYTES && freed > 0; total -= freed)
        freed = drop_largest(r);
    r->counts.buffered_bytes = (int64_t)total;
}

static void on_accept(h2o_socket_t *listener, const char *failure)
{
    struct receiver *r = listener->data;
    for (int i = 0; failure == NULL && i < ACCEPTS_PER_TURN; i++) {
        bool full = r->counts.connections >= r->max_connections;
        h2o_socket_t *socket = h2o_evloop_socket_accept(listener);
        if (socket == NULL)
            return;
        track(r, socket);
        h2o_accept(&r->accepting, socket);

        /* If every other one is trusted, the newcomer is the oldest. */
        if (full)
            drop_oldest(r);
    }
}

/* After a peer's close_notify, h2o would pile up whatever follows, out of our sight. */
static void on_tls_event(const SSL *ssl, int where, int value)
{
    (void)value;
    const h2o_socket_t *socket = BIO_get_data(SSL_get_rbio(ssl));
    if ((where & SSL_CB_READ_ALERT) == SSL_CB_READ_ALERT)
        drop(socket->on_close.data);
}

static void discard_input(h2o_socket_t *socket, const char *failure)
{
    if (failure != NULL)
        h2o_socket_close(socket);
    else
        h2o_buffer_consume(&socket->input, socket->input->size);
}

/* Called as a request that h2o refused by itself ends. Closing on a body that is
 * still coming would reset the connection, and the sender would never see the
 * 413. So a second descriptor keeps it open, until the usual deadline. */
static void on_refused(h2o_logger_t *logger, h2o_req_t *req)
{
    (void)logger;
    struct receiver *r = receiver_of(req);
    if (req->res.status != 413)
        return;
    r->counts.too_large++;
    int fd = r->counts.connections > r->max_connections
                 ? -1
                 : fcntl(h2o_socket_get_fd(socket_of(req)), F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;
    h2o_socket_t *socket = h2o_evloop_socket_create(r->context.loop, fd, 0);
    track(r, socket);
    h2o_socket_read_start(socket, discard_input);
}

static struct span span_from_h2o(h2o_iovec_t bytes)
{
    return span_bytes(bytes.base, bytes.len);
}

static int on_request(h2o_handler_t *handler, h2o_req_t *req)
{
    (void)handler;
    struct receiver *r = receiver_of(req);
    struct receiver_exchange *x = h2o_mem_alloc_pool(&req->pool, sizeof *x);
    *x = (struct receiver_exchange){
        .request.method = span_from_h2o(req->method),
        .request.path = span_from_h2o(req->path_normalized),
        .request.body = span_from_h2o(req->entity),
        .req = req,
        .connection = socket_of(req)->on_close.data,
    };

    /* h2o neither reads nor closes until we answer, so the body stays where it is. */
    set_state(x->connection, CONNECTION_HANDLED);
    r->handle(r->handle_context, &x->request);
    return 0;
}

struct span request_header(const struct request *request, const char *name)
{
    const h2o_headers_t *headers = &((const struct receiver_exchange *)request)->req->headers;
    for (size_t i = 0; i < headers->size; i++) {
        if (span_is_nocase(span_from_h2o(*headers->entries[i].name), name))
            return span_trim(span_from_h2o(headers->entries[i].value));
    }
    return span_of("");
}

void request_trust(struct request *request)
{
    set_state(((struct receiver_exchange *)request)->connection, CONNECTION_TRUSTED);
}

void request_answer(struct request *request, int status, const char *content_type, struct span body)
{
    struct receiver_exchange *x = (struct receiver_exchange *)request;
    x->status = status;
    x->content_type = content_type;
    x->answer = span_dup(body);
    x->answer_len = body.len;
    h2o_multithread_send_message(&x->connection->receiver->answers, &x->message);
}

void request_answer_line(struct request *request, int status, const char *line)
{
    AUTO_FREE char *text = xasprintf("%s\n", line);
    request_answer(request, status, "text/plain; charset=utf-8", span_of(text));
}

void request_refuse_method(struct request *request, const char *allowed)
{
    ((struct receiver_exchange *)request)->allowed = allowed;
    request_answer_line(request, 405, "method not allowed");
}

static const char *reason_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {202, "Accepted"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {503, "Service Unavailable"},
    };
    for (size_t i = 0; i < ARRAY_LEN(phrases); i++) {
        if (phrases[i].status == status)
            return phrases[i].phrase;
    }
    return "";
}

static void add_header(h2o_req_t *req, const h2o_token_t *name, const char *value)
{
    if (value != NULL)
        h2o_add_header(&req->pool, &req->res.headers, name, NULL, value, strlen(value));
}

static void send_answer(struct receiver_exchange *x)
{
    struct connection *c = x->connection;
    set_state(c, CONNECTION_IDLE);
    c->by = deadline_in(IDLE_TIMEOUT_MS);

    h2o_req_t *req = x->req;
    AUTO_FREE char *answer = x->answer;
    req->res.status = x->status;
    req->res.reason = reason_phrase(x->status);
    req->res.content_length = x->answer_len;
    if (c->receiver->listener == NULL)
        req->http1_is_persistent = 0;
    add_header(req, H2O_TOKEN_CONTENT_TYPE, x->content_type);
    add_header(req, H2O_TOKEN_ALLOW, x->allowed);
    h2o_send_inline(req, answer, x->answer_len);
}

static void on_answers(h2o_multithread_receiver_t *answers, h2o_linklist_t *messages)
{
    (void)answers;
    for (h2o_linklist_t *link = messages->next, *next; link != messages; link = next) {
        next = link->next;
        h2o_linklist_unlink(link);
        send_answer(H2O_STRUCT_FROM_MEMBER(struct receiver_exchange, message.link, link));
    }
}

static int64_t allow_connections(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN_OF(files.rlim_max, MAX_CONNECTIONS + SPARE_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &files);
    return MAX_OF((int64_t)files.rlim_cur - SPARE_DESCRIPTORS, 1);
}

static void configure(h2o_globalconf_t *config)
{
    h2o_config_init(config);
    config->server_name = h2o_iovec_init(H2O_STRLIT("glovebox"));
    config->max_request_entity_size = RECEIVER_MAX_BODY_BYTES;
    config->http1.upgrade_to_http2 = 0;

    /* h2o's one timer spans the idle time and the next request. Ours come first. */
    config->http1.req_timeout = IDLE_TIMEOUT_MS + 2 * REQUEST_TIMEOUT_MS;

    h2o_hostconf_t *host =
        h2o_config_register_host(config, h2o_iovec_init(H2O_STRLIT("default")), UINT16_MAX);
    h2o_create_handler(h2o_config_register_path(host, "/", 0), sizeof(h2o_handler_t))->on_req =
        on_request;
    h2o_create_logger(&host->fallback_path, sizeof(h2o_logger_t))->log_access = on_refused;

    /* Keep large bodies out of /tmp, and give their memory back when they are freed. */
    h2o_socket_buffer_mmap_settings.threshold = SIZE_MAX;
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
    mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
}

struct receiver *receiver_new(int listen_fd, request_handler *handle, void *context)
{
    struct receiver *r = xcalloc(1, sizeof *r);
    r->handle = handle;
    r->handle_context = context;
    r->max_connections = allow_connections();
    h2o_linklist_init_anchor(&r->connections);
    configure(&r->config);
    h2o_context_init(&r->context, h2o_evloop_create(), &r->config);
    h2o_multithread_register_receiver(r->context.queue, &r->answers, on_answers);
    r->accepting = (h2o_accept_ctx_t){.ctx = &r->context, .hosts = r->config.hosts};
    r->listener = h2o_evloop_socket_create(r->context.loop, listen_fd, H2O_SOCKET_FLAG_DONT_READ);
    r->listener->data = r;
    h2o_socket_read_start(r->listener, on_accept);
    return r;
}

void receiver_use_tls(struct receiver *receiver, SSL_CTX *tls)
{
    SSL_CTX_up_ref(tls);
    SSL_CTX_set_info_callback(tls, on_tls_event);
    SSL_CTX_free(receiver->accepting.ssl_ctx);
    receiver->accepting.ssl_ctx = tls;
}

void receiver_turn(struct receiver *receiver)
{
    h2o_evloop_run(receiver->context.loop, TURN_MS);
    enforce_limits(receiver);
}

const struct receiver_counts *receiver_counts(const struct receiver *receiver)
{
    return &receiver->counts;
}

void receiver_stop(struct receiver *r)
{
    if (r == NULL)
        return;
    h2o_socket_close(TAKE(r->listener));
    struct deadline by = deadline_in(DRAIN_TIMEOUT_MS);
    while (r->counts.connections > 0) {
        for (struct connection *c = NULL; (c = next_of(r, c)) != NULL;) {
            if (c->state == CONNECTION_IDLE)
                hang_up(c);
            else if (may_drop(c) && deadline_passed(by))
                drop(c);
        }
        receiver_turn(r);
    }
}

void receiver_free(struct receiver *receiver)
{
    if (receiver == NULL)
        return;
    h2o_loop_t *loop = receiver->context.loop;
    h2o_multithread_unregister_receiver(receiver->context.queue, &receiver->answers);
    h2o_context_dispose(&receiver->context);
    free(receiver->context.queue); /* h2o 2.2 forgets this */
    h2o_evloop_destroy(loop);
    h2o_config_dispose(&receiver->config);
    SSL_CTX_free(receiver->accepting.ssl_ctx);
    free(receiver);
}
