/* listener.h: a listening TCP socket. */
#pragma once

#include "base/base.h"

/* `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every interface. Port 0 takes
 * any that is free. The socket is non-blocking. */
MUST_USE bool listener_open(const char *address, int *fd, struct error *err);

/* HOST:PORT as it was bound, for the caller to free. */
NONNULL_RESULT char *listener_address(int fd);
