/* worker_link.h: the web process's end of app/protocol/health.h. */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"

/* Start it as {.fd = fd}. One thread at a time. */
struct worker_link {
    int fd;
    bool asked; /* and not yet answered */
    struct deadline fresh_until;
    bool ready;
    struct buf metrics;
};

/* Brings `ready` and `metrics` up to date. Blocks for a few seconds at most. */
void worker_link_refresh(struct worker_link *link);
void worker_link_release(struct worker_link *link);
