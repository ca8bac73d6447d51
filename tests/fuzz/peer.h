/* peer.h: a socket whose other end has sent the fuzzer's input. */
#pragma once

#include <stdlib.h>
#include <sys/socket.h>

#include "base/base.h"
#include "tests/fuzz/fuzz.h"

/* The peer stays open, so that what is written to it does not fail at once. */
static inline int fuzz_peer(const uint8_t *data, size_t size, int *peer)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0 ||
        send(ends[1], data, MIN_OF(size, 100 * KIB), 0) < 0 || shutdown(ends[1], SHUT_WR) < 0)
        abort();
    *peer = ends[1];
    return ends[0];
}
