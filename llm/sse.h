/* sse.h: server-sent events, from bytes that may be split anywhere.
 * Only an event's data is kept: all three APIs repeat its name there. */
#pragma once

#include "base/buf.h"

struct sse {
    struct buf line;
    struct buf data;
    bool after_cr;
    bool past_first_line;
    bool (*on_event)(void *context, struct span data, struct error *err);
    void *context;
};

#define AUTO_SSE __attribute__((cleanup(sse_release))) struct sse

/* `limit` caps a line, and an event. */
struct sse sse_init(size_t limit,
                    bool (*on_event)(void *context, struct span data, struct error *err),
                    void *context);
void sse_release(struct sse *sse);

/* Calls on_event for each event that these bytes complete, until one fails. */
MUST_USE bool sse_feed(struct sse *sse, struct span bytes, struct error *err);
