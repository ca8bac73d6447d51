/* rpc.c: a message is a frame, as in frame.h, whose first byte carries the descriptors. Its body is
 * the numbers, each text after its size with the NUL, and then the bytes. An answer's type is
 * ERR_NONE, or else the kind of an error whose message is the first text. */
#include "base/rpc.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/thread.h"

#define FIELDS_MAX_BYTES \
    (RPC_NUMBERS * sizeof(uint64_t) + RPC_TEXTS * (sizeof(uint32_t) + RPC_TEXT_MAX_BYTES))

/* Far more than the guests of one review can keep open. Further lines wait. */
#define MAX_LINES 4096

union attachment {
    struct cmsghdr header;
    char room[CMSG_SPACE(RPC_FDS * sizeof(int))];
};

void rpc_release(struct rpc_message *message)
{
    for (size_t i = 0; i < message->fd_count; i++)
        fd_close(&message->fds[i]);
    buf_release(&message->storage);
    *message = (struct rpc_message){0};
}

struct span rpc_pack(const struct strlist *list, struct buf *out)
{
    *out = BUF_INIT(UINT32_MAX);
    for (size_t i = 0; i < list->len; i++)
        buf_add(out, span_bytes(list->items[i], strlen(list->items[i]) + 1));
    return buf_span(out);
}

void rpc_unpack(struct span bytes, struct strlist *out)
{
    for (struct span item; span_take_field(&bytes, '\0', &item);)
        strlist_add_span(out, item);
}

static bool send_with_fds(int socket, struct iovec bytes, const int *fds, size_t count,
                          struct error *err)
{
    union attachment attachment = {0};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (count > 0) {
        attachment.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof *fds),
                                             .cmsg_level = SOL_SOCKET,
                                             .cmsg_type = SCM_RIGHTS};
        memcpy(attachment.room + CMSG_LEN(0), fds, count * sizeof *fds);
        message.msg_control = &attachment;
        message.msg_controllen = CMSG_SPACE(count * sizeof *fds);
    }
    ssize_t sent = 0;
    while ((sent = sendmsg(socket, &message, MSG_NOSIGNAL)) < 0) {
        if (errno != EINTR)
            return error_errno(err, "sendmsg");
    }
    struct span all = span_bytes(bytes.iov_base, bytes.iov_len);
    return io_write_all(socket, span_tail(all, all.len - (size_t)sent), DEADLINE_NEVER, err);
}

/* The descriptors go to `out`, also after a failure. */
static bool receive_with_fds(int socket, void *to, size_t size, struct rpc_message *out,
                             struct error *err)
{
    union attachment attachment = {0};
    struct iovec bytes = {to, size};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = sizeof attachment};
    ssize_t got = 0;
    while ((got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0) {
        if (errno != EINTR)
            return error_errno(err, "recvmsg");
    }
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header != NULL && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        out->fd_count = MIN_OF((header->cmsg_len - CMSG_LEN(0)) / sizeof(int), RPC_FDS);
        memcpy(out->fds, attachment.room + CMSG_LEN(0), out->fd_count * sizeof(int));
    }
    if (got == 0)
        return error_set(err, ERR_CLOSED, "the other end closed the connection");
    if ((message.msg_flags & MSG_CTRUNC) != 0)
        return error_set(err, ERR_TOO_BIG, "there is no room for the descriptors that were sent");
    return io_read_exact(socket, (char *)to + got, size - (size_t)got, DEADLINE_NEVER, err);
}

static bool send_message(int line, const struct rpc_message *message, struct error *err)
{
    AUTO_BUF fields = BUF_INIT(FIELDS_MAX_BYTES);
    for (size_t i = 0; i < RPC_NUMBERS; i++)
        buf_add_be64(&fields, (uint64_t)message->numbers[i]);
    for (size_t i = 0; i < RPC_TEXTS; i++) {
        size_t size = message->texts[i] == NULL ? 0 : strlen(message->texts[i]) + 1;
        if (size > RPC_TEXT_MAX_BYTES)
            return error_set(err, ERR_INVALID, "a text of %zu bytes is too long", size);
        buf_add_be32(&fields, (uint32_t)size);
        buf_add(&fields, span_bytes(message->texts[i], size));
    }
    AUTO_BUF head = BUF_INIT(2 * FIELDS_MAX_BYTES);
    buf_add_be32(&head, message->type);
    buf_add_be32(&head, (uint32_t)(fields.len + message->bytes.len));
    buf_add(&head, buf_span(&fields));
    return send_with_fds(line, (struct iovec){head.data, head.len}, message->fds, message->fd_count,
                         err) &&
           io_write_all(line, message->bytes, DEADLINE_NEVER, err);
}

static bool take_text(struct span *rest, const char **out)
{
    uint32_t size = 0;
    struct span text = {0};
    if (!span_take_be32(rest, &size) || size > RPC_TEXT_MAX_BYTES || !span_take(rest, size, &text))
        return false;
    *out = size == 0 ? NULL : text.data;
    return size == 0 || strnlen(text.data, size) == size - 1;
}

static bool parse_body(struct rpc_message *message)
{
    message->bytes = buf_span(&message->storage);
    for (size_t i = 0; i < RPC_NUMBERS; i++) {
        uint64_t number = 0;
        if (!span_take_be64(&message->bytes, &number))
            return false;
        message->numbers[i] = (int64_t)number;
    }
    for (size_t i = 0; i < RPC_TEXTS; i++) {
        if (!take_text(&message->bytes, &message->texts[i]))
            return false;
    }
    return true;
}

static bool receive_header(int line, struct rpc_message *out, size_t *size, struct error *err)
{
    uint32_t header[2] = {0};
    rpc_release(out);
    if (!receive_with_fds(line, header, sizeof header, out, err))
        return false;
    out->type = be32toh(header[0]);
    *size = be32toh(header[1]);
    return true;
}

static bool receive_body(int line, size_t size, struct rpc_message *out, struct error *err)
{
    out->storage = BUF_INIT(size);
    if (!io_read_exact(line, buf_extend(&out->storage, size), size, DEADLINE_NEVER, err))
        return false;
    return parse_body(out) || error_set(err, ERR_PROTOCOL, "a message is malformed");
}

static bool lost(struct error *err)
{
    err->kind = ERR_UNAVAILABLE;
    return error_wrap(err, "another process of glovebox does not answer");
}

bool rpc_dial(int link, int *line, struct error *err)
{
    AUTO_FD ours = -1;
    AUTO_FD theirs = -1;
    char byte = 0;
    if (!io_socketpair(&ours, &theirs, err) ||
        !send_with_fds(link, (struct iovec){&byte, 1}, &theirs, 1, err))
        return lost(err);
    *line = TAKE_FD(ours);
    return true;
}

bool rpc_await(int line, struct rpc_message *answer, struct error *err)
{
    AUTO_RPC unwanted = {0};
    struct rpc_message *got = answer != NULL ? answer : &unwanted;
    size_t size = 0;
    if (!receive_header(line, got, &size, err) || !receive_body(line, size, got, err))
        return lost(err);
    return got->type == ERR_NONE ||
           error_set(err, (enum error_kind)got->type, "%.*s", SPAN_ARG(span_of(got->texts[0])));
}

bool rpc_ask_on(int line, const struct rpc_message *request, struct rpc_message *answer,
                struct error *err)
{
    if (!send_message(line, request, err))
        return err->kind == ERR_INVALID ? false : lost(err);
    return rpc_await(line, answer, err);
}

bool rpc_ask(int link, const struct rpc_message *request, struct rpc_message *answer,
             struct error *err)
{
    AUTO_FD line = -1;
    return rpc_dial(link, &line, err) && rpc_ask_on(line, request, answer, err);
}

void rpc_hang_up(int *line)
{
    struct error ignored = {0};
    if (*line >= 0 && shutdown(*line, SHUT_WR) == 0 &&
        !io_wait(*line, POLLRDHUP, DEADLINE_NEVER, &ignored))
        shutdown(*line, SHUT_RDWR);
    fd_close(line);
}

bool rpc_answer(struct rpc_line *line, const struct rpc_message *answer, struct error *err)
{
    line->answered = true;
    return send_message(line->fd, answer, err);
}

static bool fits(const struct rpc_rule *rule, const struct rpc_message *request)
{
    for (size_t i = 0; i < RPC_NUMBERS; i++) {
        if (request->numbers[i] < 0)
            return false;
    }
    for (size_t i = 0; i < RPC_TEXTS; i++) {
        if ((request->texts[i] != NULL) != (i < rule->texts))
            return false;
    }
    return request->bytes.len <= rule->max_bytes && request->fd_count == rule->fds;
}

static bool receive_request(int line, const struct rpc_table *table, struct rpc_message *out,
                            struct error *err)
{
    size_t size = 0;
    if (!receive_header(line, out, &size, err))
        return false;
    if (out->type >= table->count || table->rules[out->type].handle == NULL)
        return error_set(err, ERR_PROTOCOL, "request %" PRIu32 " is not allowed", out->type);

    /* The asker picks the size, so it is checked before anything is allocated. */
    const struct rpc_rule *rule = &table->rules[out->type];
    if (size > FIELDS_MAX_BYTES + rule->max_bytes)
        return error_set(err, ERR_PROTOCOL, "request %" PRIu32 " is too large", out->type);
    if (!receive_body(line, size, out, err))
        return false;
    return fits(rule, out) ||
           error_set(err, ERR_PROTOCOL, "request %" PRIu32 " has the wrong fields", out->type);
}

bool rpc_serve_next(struct rpc_line *line, const struct rpc_table *table, void *context)
{
    struct error err = {0};
    AUTO_RPC request = {0};
    if (!receive_request(line->fd, table, &request, &err)) {
        if (err.kind == ERR_PROTOCOL)
            line->breach = err;
        return false;
    }
    line->answered = false;
    struct error failure = {0};
    if (table->rules[request.type].handle(context, &request, line, &failure))
        return line->answered || rpc_answer(line, &(struct rpc_message){0}, &err);
    const struct rpc_message refusal = {
        .type = failure.kind == ERR_NONE ? ERR_SYSTEM : failure.kind, .texts = {failure.message}};
    return rpc_answer(line, &refusal, &err);
}

struct rpc_server {
    int link;
    const struct rpc_table *table;
    void *context;
    void (*on_breach)(const struct error *breach);
    pthread_t acceptor;

    pthread_mutex_t lock;
    pthread_cond_t line_ended;
    size_t lines;

    /* Each thread joins the one that ended before it, so no stack lingers but the last. */
    bool has_ended_thread;
    pthread_t ended_thread;
};

struct rpc_caller {
    struct rpc_server *server;
    struct rpc_line line;
};

static void *serve_line(void *context)
{
    AUTO_FREE struct rpc_caller *caller = context;
    struct rpc_server *server = caller->server;
    rpc_serve_next(&caller->line, server->table, server->context);
    if (caller->line.breach.kind != ERR_NONE && server->on_breach != NULL)
        server->on_breach(&caller->line.breach);
    fd_close(&caller->line.fd);

    LOCKED(&server->lock);
    if (server->has_ended_thread)
        pthread_join(server->ended_thread, NULL);
    server->has_ended_thread = true;
    server->ended_thread = pthread_self();
    server->lines--;
    pthread_cond_broadcast(&server->line_ended);
    return NULL;
}

/* After a failure the line is closed, which its asker takes for an error. */
static void start_line(struct rpc_server *server, int *line)
{
    LOCKED(&server->lock);
    while (server->lines == MAX_LINES)
        pthread_cond_wait(&server->line_ended, &server->lock);
    struct rpc_caller *caller = xcalloc(1, sizeof *caller);
    *caller = (struct rpc_caller){server, {.fd = *line}};
    struct error ignored = {0};
    pthread_t thread;
    if (!thread_start(serve_line, caller, &thread, &ignored)) {
        free(caller);
        return;
    }
    *line = -1;
    server->lines++;
}

static void *accept_lines(void *context)
{
    struct rpc_server *server = context;
    for (;;) {
        struct error err = {0};
        AUTO_RPC dial = {0};
        char byte = 0;
        if (!receive_with_fds(server->link, &byte, 1, &dial, &err) && err.kind != ERR_TOO_BIG)
            return NULL;
        if (dial.fd_count == 1)
            start_line(server, &dial.fds[0]);
    }
}

bool rpc_server_start(int link, const struct rpc_table *table, void *context,
                      void (*on_breach)(const struct error *breach), struct rpc_server **out,
                      struct error *err)
{
    AUTO_FREE struct rpc_server *server = xcalloc(1, sizeof *server);
    *server = (struct rpc_server){.link = link,
                                  .table = table,
                                  .context = context,
                                  .on_breach = on_breach,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .line_ended = PTHREAD_COND_INITIALIZER};
    if (!thread_start(accept_lines, server, &server->acceptor, err))
        return false;
    *out = TAKE(server);
    return true;
}

static void await_lines(struct rpc_server *server)
{
    LOCKED(&server->lock);
    while (server->lines > 0)
        pthread_cond_wait(&server->line_ended, &server->lock);
}

void rpc_server_free(struct rpc_server *server)
{
    if (server == NULL)
        return;
    shutdown(server->link, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    await_lines(server);
    if (server->has_ended_thread)
        pthread_join(server->ended_thread, NULL);
    free(server);
}
