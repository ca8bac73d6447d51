/* streams.h: the thread that carries a guest's connections to its gateway. */
#pragma once

#include "sandbox/sandbox.h"

struct streams_spec {
    int wire; /* non-blocking; the thread has it to itself until streams_end() */
    struct vm_gateway gateway;

    /* Called on the thread if the wire fails. It may put the cause in the place of `err`. */
    void (*on_failure)(void *context, struct error *err);
    void *context;
};

struct streams;

MUST_USE bool streams_start(struct streams_spec spec, struct streams **out, struct error *err);

/* Closes all streams, and ends the thread once the guest has done the same. Follow
 * it with streams_end(), which then waits for that. */
void streams_quiesce(struct streams *streams, struct deadline by);

/* Ends the thread. False, with the cause, if the wire had failed. */
MUST_USE bool streams_end(struct streams *streams, struct error *err);

/* Returns after every call of the gateway's `serve` has. */
void streams_free(struct streams *streams);
