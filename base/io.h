/* io.h: reads and writes on descriptors, each with a deadline.
 * Sockets may be blocking or not; a pipe must be non-blocking for a write to
 * keep its deadline. A closed peer is ERR_CLOSED, a late one ERR_TIMEOUT. */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"

/* Waits for poll() `events`, a hang-up or an error on fd. */
MUST_USE bool io_wait(int fd, short events, struct deadline by, struct error *err);

/* Reads between 1 and `size` bytes. *got is 0 at the end of the stream. */
MUST_USE bool io_read_some(int fd, void *to, size_t size, struct deadline by, size_t *got,
                           struct error *err);

MUST_USE bool io_read_exact(int fd, void *to, size_t size, struct deadline by, struct error *err);

/* Appends up to the end of the stream. Past out's ceiling it is ERR_TOO_BIG. */
MUST_USE bool io_read_all(int fd, struct deadline by, struct buf *out, struct error *err);

MUST_USE bool io_write_all(int fd, struct span bytes, struct deadline by, struct error *err);

/* Both ends are close-on-exec. */
MUST_USE bool io_socketpair(int *a, int *b, struct error *err);
MUST_USE bool io_pipe(int *read_end, int *write_end, struct error *err);
