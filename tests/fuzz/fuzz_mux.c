/* The input is what a guest sends on the wire that carries the gateway's streams. */
#include "sandbox/wire/mux.h"
#include "tests/fuzz/peer.h"

struct peers {
    int fds[8];
    size_t count;
};

/* The first streams get an answer, every other one a close too; the rest are refused. */
static int accept_stream(void *context)
{
    struct peers *peers = context;
    if (peers->count == ARRAY_LEN(peers->fds))
        return -1;
    int *peer = &peers->fds[peers->count++];
    int fd = fuzz_peer((const uint8_t *)"answer", 6, peer);
    if (peers->count % 2 == 0)
        fd_close(peer);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct peers peers = {0};
    struct error err = {0};
    AUTO_FD guest = -1;
    AUTO_FD wire = fuzz_peer(data, size, &guest);
    AUTO(mux) mux = mux_new_host(wire, accept_stream, &peers);
    struct pollfd fds[MUX_POLL_FDS];
    if (size % 8 == 7)
        mux_stop(mux);
    do {
        mux_watch(mux, fds);
        poll(fds, MUX_POLL_FDS, 0);
    } while (mux_step(mux, fds, &err));
    for (size_t i = 0; i < peers.count; i++)
        fd_close(&peers.fds[i]);
    return 0;
}
