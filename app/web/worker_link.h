/* worker_link.h: how the web process learns the worker's health and metrics.
 * The worker holds the App's key, so it serves no HTTP itself, and of a question
 * it reads only that one was asked. */
#pragma once

#include "app/settings/settings.h"

/* The worker's end: a thread that answers on `fd`, which it takes over. */
struct worker_reporter;

MUST_USE bool worker_reporter_start(const struct settings *settings, int fd,
                                    struct worker_reporter **out, struct error *err);
void worker_reporter_free(struct worker_reporter *reporter);
DEFINE_CLEANUP(worker_reporter)

/* The web process's end. Start it as {.fd = fd}. One thread at a time. */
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
