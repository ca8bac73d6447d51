/* batcher.h: a thread for work that would block the receiver's loop.
 * What piles up while it is busy makes its next batch. */
#pragma once

#include "base/deadline.h"

/* Called with the waiting items, or with none once the time that it last returned
 * has come. The first call is at once. */
typedef struct deadline batch_handler(void *context, void **items, size_t count);

struct batcher;

MUST_USE bool batcher_start(batch_handler *handle, void *context, struct batcher **out,
                            struct error *err);

/* Handles what still waits, and ends the thread. */
void batcher_free(struct batcher *batcher);

void batcher_add(struct batcher *batcher, void *item);
