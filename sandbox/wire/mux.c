#include "sandbox/wire/mux.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buf.h"

#define HEADER_BYTES (2 * sizeof(uint32_t))
#define CHUNK_BYTES (64 * KIB)
#define BODY_MAX (sizeof(uint32_t) + CHUNK_BYTES)

/* Data is queued for the wire up to the first mark. Only answers to a peer that
 * sends and never reads can reach the second. */
#define OUTGOING_FULL (128 * KIB)
#define OUTGOING_MAX (512 * KIB)

struct mux_stream {
    bool in_use;
    int socket; /* -1 once we have sent MUX_CLOSE */

    size_t may_send;
    bool sent_end;

    struct buf pending; /* from the peer, for the socket */
    size_t may_receive;
    size_t delivered; /* and not yet credited */
    bool got_end;
    bool got_close;
};

struct mux {
    int wire;
    mux_accept_fn *accept; /* NULL in the guest */
    void *context;
    bool started;
    bool sent_stop;
    bool got_stop;
    size_t first_turn; /* moves on, so that no stream starves the others */
    struct buf incoming;
    struct buf outgoing;
    struct mux_stream streams[MUX_MAX_STREAMS];
    char chunk[CHUNK_BYTES];
};

static void queue_header(struct mux *mux, enum mux_type type, size_t id, size_t payload_len)
{
    buf_add_be32(&mux->outgoing, type);
    buf_add_be32(&mux->outgoing, (uint32_t)(sizeof(uint32_t) + payload_len));
    buf_add_be32(&mux->outgoing, (uint32_t)id);
}

struct mux *mux_new_guest(int wire)
{
    struct mux *mux = xcalloc(1, sizeof *mux);
    mux->wire = wire;
    mux->incoming = BUF_INIT(HEADER_BYTES + BODY_MAX + CHUNK_BYTES);
    mux->outgoing = BUF_INIT(OUTGOING_MAX);
    for (size_t id = 0; id < MUX_MAX_STREAMS; id++)
        mux->streams[id].socket = -1;
    return mux;
}

struct mux *mux_new_host(int wire, mux_accept_fn *accept, void *context)
{
    struct mux *mux = mux_new_guest(wire);
    mux->accept = accept;
    mux->context = context;
    queue_header(mux, MUX_START, 0, 0);
    return mux;
}

static void release_stream(struct mux_stream *stream)
{
    fd_close(&stream->socket);
    buf_release(&stream->pending);
}

static void release_streams(struct mux *mux)
{
    for (size_t id = 0; id < MUX_MAX_STREAMS; id++)
        release_stream(&mux->streams[id]);
}

void mux_free(struct mux *mux)
{
    if (mux == NULL)
        return;
    release_streams(mux);
    buf_release(&mux->incoming);
    buf_release(&mux->outgoing);
    free(mux);
}

static void begin_stream(struct mux *mux, size_t id, int socket)
{
    mux->streams[id] = (struct mux_stream){.in_use = true,
                                           .socket = socket,
                                           .may_send = MUX_WINDOW,
                                           .may_receive = MUX_WINDOW,
                                           .pending = BUF_INIT(MUX_WINDOW)};
}

static void close_stream(struct mux *mux, size_t id)
{
    struct mux_stream *stream = &mux->streams[id];
    release_stream(stream);
    queue_header(mux, MUX_CLOSE, id, 0);
    stream->in_use = !stream->got_close;
}

static size_t first_free(const struct mux *mux)
{
    size_t id = 0;
    while (id < MUX_MAX_STREAMS && mux->streams[id].in_use)
        id++;
    return id;
}

bool mux_can_open(const struct mux *mux)
{
    return mux->started && !mux->sent_stop && first_free(mux) < MUX_MAX_STREAMS;
}

void mux_open(struct mux *mux, int socket)
{
    size_t id = first_free(mux);
    begin_stream(mux, id, socket);
    queue_header(mux, MUX_OPEN, id, 0);
}

void mux_stop(struct mux *mux)
{
    if (mux->sent_stop)
        return;
    release_streams(mux);
    queue_header(mux, MUX_STOP, 0, 0);
    mux->sent_stop = true;
}

bool mux_has_stopped(const struct mux *mux)
{
    return mux->got_stop && mux->outgoing.len == 0;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* Passes on what the peer has sent. What a closed socket cannot take is dropped:
 * it may still hold an answer, which the peer reads only when done writing. */
static void deliver(struct mux *mux, size_t id)
{
    struct mux_stream *stream = &mux->streams[id];
    if (stream->pending.len > 0) {
        ssize_t n = send(stream->socket, stream->pending.data, stream->pending.len,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
        size_t done = n >= 0 ? (size_t)n : would_block() ? 0 : stream->pending.len;
        buf_consume(&stream->pending, done);
        stream->delivered += done;
    }
    if (stream->delivered >= MUX_WINDOW / 4) {
        queue_header(mux, MUX_CREDIT, id, sizeof(uint32_t));
        buf_add_be32(&mux->outgoing, (uint32_t)stream->delivered);
        stream->may_receive += stream->delivered;
        stream->delivered = 0;
    }
    if (stream->pending.len == 0 && stream->got_close)
        close_stream(mux, id);
    else if (stream->pending.len == 0 && stream->got_end)
        shutdown(stream->socket, SHUT_WR);
}

static bool wants_to_read(const struct mux *mux, const struct mux_stream *stream)
{
    return stream->socket >= 0 && !stream->sent_end && stream->may_send > 0 &&
           mux->outgoing.len < OUTGOING_FULL;
}

static void collect(struct mux *mux, size_t id)
{
    struct mux_stream *stream = &mux->streams[id];
    ssize_t n =
        recv(stream->socket, mux->chunk, MIN_OF(CHUNK_BYTES, stream->may_send), MSG_DONTWAIT);
    if (n > 0) {
        queue_header(mux, MUX_DATA, id, (size_t)n);
        buf_add(&mux->outgoing, span_bytes(mux->chunk, (size_t)n));
        stream->may_send -= (size_t)n;
    } else if (n == 0 || !would_block()) {
        queue_header(mux, MUX_END, id, 0);
        stream->sent_end = true;
    }
}

static void serve_socket(struct mux *mux, size_t id, short events)
{
    struct mux_stream *stream = &mux->streams[id];
    if (stream->pending.len > 0)
        deliver(mux, id);
    if (wants_to_read(mux, stream) && (events & ~POLLOUT) != 0)
        collect(mux, id);
    if (stream->socket >= 0 && stream->sent_end && (events & (POLLHUP | POLLERR)) != 0)
        close_stream(mux, id);
}

/* This and the next two return false if the frame breaks the rules. */
static bool take_open(struct mux *mux, size_t id)
{
    if (mux->accept == NULL || mux->streams[id].in_use)
        return false;
    begin_stream(mux, id, mux->accept(mux->context));
    if (mux->streams[id].socket < 0)
        close_stream(mux, id);
    return true;
}

static bool take_stream_frame(struct mux *mux, uint32_t type, size_t id, struct span payload)
{
    struct mux_stream *stream = &mux->streams[id];
    uint32_t credit = 0;
    if (!stream->in_use || stream->got_close)
        return false;
    if (type == MUX_DATA && !stream->got_end && payload.len <= stream->may_receive) {
        stream->may_receive -= payload.len;
        if (stream->socket >= 0)
            buf_add(&stream->pending, payload);
    } else if (type == MUX_CREDIT && span_take_be32(&payload, &credit) &&
               credit <= MUX_WINDOW - stream->may_send) {
        stream->may_send += credit;
    } else if (type == MUX_END) {
        stream->got_end = true;
    } else if (type == MUX_CLOSE) {
        stream->got_close = true;
        stream->in_use = stream->socket >= 0;
    } else {
        return false;
    }
    if (stream->socket >= 0)
        deliver(mux, id);
    return true;
}

static bool take_frame(struct mux *mux, uint32_t type, struct span body)
{
    bool in_guest = mux->accept == NULL;
    uint32_t id = 0;
    if (mux->got_stop || !span_take_be32(&body, &id) || id >= MUX_MAX_STREAMS)
        return false;
    if (type == MUX_STOP && (in_guest || mux->sent_stop)) {
        mux_stop(mux);
        mux->got_stop = true;
    } else if (type == MUX_START && in_guest) {
        mux->started = true;
    } else if (!mux->sent_stop) {
        return type == MUX_OPEN ? take_open(mux, id) : take_stream_frame(mux, type, id, body);
    }
    return true;
}

static bool take_frames(struct mux *mux, struct error *err)
{
    for (struct span rest = buf_span(&mux->incoming);;) {
        size_t left = rest.len;
        uint32_t type = 0, len = 0;
        struct span body = {0};
        if (span_take_be32(&rest, &type) && span_take_be32(&rest, &len) && len > BODY_MAX)
            return error_set(err, ERR_PROTOCOL, "a frame of %u bytes is past the limit", len);
        if (left < HEADER_BYTES || !span_take(&rest, len, &body)) {
            buf_consume(&mux->incoming, mux->incoming.len - left);
            return true;
        }
        if (!take_frame(mux, type, body))
            return error_set(err, ERR_PROTOCOL, "a frame of type %u breaks the rules", type);
    }
}

static bool read_wire(struct mux *mux, struct error *err)
{
    ssize_t n = read(mux->wire, mux->chunk, sizeof mux->chunk);
    if (n < 0)
        return would_block() || error_errno(err, "read");
    if (n == 0)
        return error_set(err, ERR_CLOSED, "the other end closed the connection");
    buf_add(&mux->incoming, span_bytes(mux->chunk, (size_t)n));
    return take_frames(mux, err);
}

static bool write_wire(struct mux *mux, struct error *err)
{
    if (mux->outgoing.overflowed)
        return error_set(err, ERR_PROTOCOL, "the other end sends, but does not read");
    if (mux->outgoing.len == 0)
        return true;
    ssize_t n = send(mux->wire, mux->outgoing.data, mux->outgoing.len, MSG_NOSIGNAL);
    if (n < 0 && errno == ENOTSOCK)
        n = write(mux->wire, mux->outgoing.data, mux->outgoing.len);
    if (n < 0)
        return would_block() || error_errno(err, "write");
    buf_consume(&mux->outgoing, (size_t)n);
    return true;
}

void mux_watch(const struct mux *mux, struct pollfd fds[static MUX_POLL_FDS])
{
    for (size_t id = 0; id < MUX_MAX_STREAMS; id++) {
        const struct mux_stream *stream = &mux->streams[id];
        int events =
            (wants_to_read(mux, stream) ? POLLIN : 0) | (stream->pending.len ? POLLOUT : 0);

        /* poll() always reports a hang-up, which is of no use until all is read. */
        bool watched = events != 0 || stream->sent_end;
        fds[id] = (struct pollfd){.fd = watched ? stream->socket : -1, .events = (short)events};
    }
    fds[MUX_MAX_STREAMS] = (struct pollfd){
        .fd = mux->wire, .events = mux->outgoing.len > 0 ? POLLIN | POLLOUT : POLLIN};
}

bool mux_step(struct mux *mux, const struct pollfd fds[static MUX_POLL_FDS], struct error *err)
{
    /* Sockets come first: a frame could give their number to a new stream. */
    for (size_t turn = 0; turn < MUX_MAX_STREAMS; turn++) {
        size_t id = (mux->first_turn + turn) % MUX_MAX_STREAMS;
        if (fds[id].revents != 0 && mux->streams[id].socket >= 0)
            serve_socket(mux, id, fds[id].revents);
    }
    mux->first_turn++;
    if ((fds[MUX_MAX_STREAMS].revents & ~POLLOUT) != 0 && !read_wire(mux, err))
        return false;
    return write_wire(mux, err);
}
