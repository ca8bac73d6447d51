/* wire.h: what the host and the guest's agent say to each other.
 *
 * There are two byte streams of frames (base/frame.h): one for calls, and one
 * that carries the gateway's connections (mux.h). So neither holds up the other.
 * Numbers are big-endian. The agent is built into the host's program, so the two
 * are always of one version. */
#pragma once

#include <errno.h>

#include "base/frame.h"

/* The guest listens on these vsock ports, or opens these virtio-serial ports. */
#define WIRE_CALLS_VSOCK_PORT 52
#define WIRE_STREAMS_VSOCK_PORT 53
#define WIRE_CALLS_SERIAL_PORT 1
#define WIRE_STREAMS_SERIAL_PORT 2

/* The largest body of any frame but WIRE_RUN, and of that one. */
#define WIRE_CHUNK (64 * KIB)
#define WIRE_REQUEST_MAX (2 * MIB)

#define WIRE_SEED_BYTES 32

/* While a command runs, the agent is never silent for longer. */
#define WIRE_HEARTBEAT_MS 2000

/* On the console, before the reason why the agent gave up. */
#define WIRE_LAST_WORDS "glovebox agent: "

/* The error number for a file that is not a regular one. open() gives it too,
 * for a socket and for a FIFO that has no reader. */
#define WIRE_NOT_REGULAR ENXIO

enum wire_type {
    /* Calls. Each is answered by WIRE_DONE or WIRE_FAILED, unless it says otherwise. */
    WIRE_WAKE = 1, /* u64 Unix time in ms, then the seed; the first call on a connection */
    WIRE_SLEEP,    /* the last call before a snapshot */
    WIRE_RUN,      /* u64 timeout in ms, u32 flags, u32 argc, then strings that end in NUL:
                      the folder, argv and the environment; answered by WIRE_EXITED */
    WIRE_READ,     /* u64 limit, then the path; WIRE_DATA frames come before the answer */
    WIRE_WRITE,    /* the path; WIRE_DATA frames follow, the last one empty */

    /* From the host while a command runs. The agent ignores one that comes late. */
    WIRE_INPUT, /* one for each WIRE_WANT_INPUT; empty at the end */
    WIRE_KILL,

    WIRE_DATA,

    /* From the agent. */
    WIRE_DONE,
    WIRE_FAILED, /* u32 errno */
    WIRE_STDOUT,
    WIRE_STDERR,
    WIRE_WANT_INPUT,
    WIRE_ALIVE,
    WIRE_EXITED, /* u32 exit code, u32 flags */
};

enum wire_run_flag {
    WIRE_RUN_HAS_INPUT = 1,
    WIRE_RUN_SPLIT_OUTPUT = 2, /* else one pipe takes both streams, which keeps their order */
};

enum wire_exit_flag {
    WIRE_EXIT_TIMED_OUT = 1,
    WIRE_EXIT_OUT_OF_MEMORY = 2,
    WIRE_EXIT_OUT_OF_DISK = 4,
};

/* frame_write(), but in one write: each costs the guest an interrupt. */
MUST_USE bool wire_send(int fd, enum wire_type type, struct span body, struct deadline by,
                        struct error *err);
