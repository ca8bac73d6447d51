/* serve.h: the monitor, which stands between a confined review and the host.
 *
 * It alone reads the owner's channel, so it alone has the secrets. It starts the VMMs, makes every
 * connection and writes what is shared. It hands the review's messages on without reading them. */
#pragma once

#include <sys/types.h>

#include "app/review/context/review.h"

#define EXIT_WRONG_USE 2
#define EXIT_ABANDONED 3
#define EXIT_BREACH 4

#define CHANNEL_TIMEOUT_MS (5 * MINUTE_MS)

/* One side's ends of the sockets between the two. */
struct monitor_sockets {
    int channel; /* carries the opening down, without its secrets, and the messages up */
    int links[LINK_COUNT];
};

/* Serves the child `review` until it ends, and gives the exit status. `containment` is the
 * failure of sandbox_contain(), if any. */
int monitor_serve(pid_t review, struct monitor_sockets sockets, const struct error *containment);

/* Sets up the log of either process. */
MUST_USE bool monitor_start_logging(const struct review *review, struct error *err);
