/* calls.h: the host's side of the calls in wire.h. The peer is hostile: whatever
 * it sends, or fails to, a call ends by a deadline and within bounded memory. */
#pragma once

#include "sandbox/sandbox.h"

struct channel {
    int fd;

    /* How long the agent may be silent, or late with the end of a command. */
    int64_t patience_ms;

    /* Set by a failure after which the stream is out of step. */
    bool broken;
};

MUST_USE bool calls_wake(struct channel *channel, struct deadline by, struct error *err);
MUST_USE bool calls_sleep(struct channel *channel, struct deadline by, struct error *err);

/* See vm_run(), vm_read_file() and vm_write_file(). */
MUST_USE bool calls_run(struct channel *channel, const struct vm_command *command,
                        struct vm_result *result, struct error *err);
MUST_USE bool calls_read(struct channel *channel, const char *path, struct buf *out,
                         struct error *err);
MUST_USE bool calls_write(struct channel *channel, const char *path, struct span bytes,
                          struct error *err);
