/* mux.h: many connections over one byte stream. The host and the guest both run it.
 *
 * Each end joins a stream to a local socket. The guest opens streams, and the
 * host accepts them. A sender may be at most a window ahead of the reader, so a
 * slow stream holds up no other and memory is bounded, whatever the peer sends.
 * It never blocks: the owner polls, and one thread at a time may use it. */
#pragma once

#include <poll.h>

#include "base/base.h"

#define MUX_MAX_STREAMS 64
#define MUX_POLL_FDS (MUX_MAX_STREAMS + 1)
#define MUX_WINDOW (256 * KIB)

/* The body of each frame starts with the u32 number of a stream. */
enum mux_type {
    MUX_START = 1, /* from the host, first: the guest may open streams */
    MUX_OPEN,
    MUX_DATA,
    MUX_CREDIT, /* u32: this many more bytes may be sent */
    MUX_END,    /* no more data in this direction */
    MUX_CLOSE,  /* once from each end; then the number is free again */
    MUX_STOP,   /* from the host, then from the guest: the last frame of each */
};

/* Gives the local socket for a new stream, or -1 to close the stream. */
typedef int mux_accept_fn(void *context);

struct mux;

/* `wire` must be non-blocking, and stays the caller's. */
NONNULL_RESULT struct mux *mux_new_host(int wire, mux_accept_fn *accept, void *context);
NONNULL_RESULT struct mux *mux_new_guest(int wire);
void mux_free(struct mux *mux);
DEFINE_CLEANUP(mux)

/* Call mux_watch(), poll(), then mux_step(). After a failure, free the mux. */
void mux_watch(const struct mux *mux, struct pollfd fds[static MUX_POLL_FDS]);
MUST_USE bool mux_step(struct mux *mux, const struct pollfd fds[static MUX_POLL_FDS],
                       struct error *err);

/* For the guest. mux_open() takes the socket over. */
bool mux_can_open(const struct mux *mux);
void mux_open(struct mux *mux, int socket);

/* For the host: closes every stream. Once mux_has_stopped(), no byte is under way
 * in either direction, so a snapshot holds no half of a frame. */
void mux_stop(struct mux *mux);
bool mux_has_stopped(const struct mux *mux);
