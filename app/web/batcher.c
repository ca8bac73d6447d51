#include "app/web/batcher.h"

#include <stdlib.h>

#include "base/thread.h"

struct batcher {
    batch_handler *handle;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void **items;
    size_t count;
    bool stopping;
};

/* False when it is time to stop. */
static bool take_batch(struct batcher *b, struct deadline by, void ***items, size_t *count)
{
    LOCKED(&b->lock);
    while (b->count == 0 && !b->stopping && deadline_cond_wait(&b->changed, &b->lock, by))
        continue;
    *items = TAKE(b->items);
    *count = b->count;
    b->count = 0;
    return *count > 0 || !b->stopping;
}

static void *run(void *context)
{
    struct batcher *b = context;
    void **items = NULL;
    size_t count = 0;
    for (struct deadline by = deadline_in(0); take_batch(b, by, &items, &count); free(items))
        by = b->handle(b->context, items, count);
    return NULL;
}

bool batcher_start(batch_handler *handle, void *context, struct batcher **out, struct error *err)
{
    AUTO_FREE struct batcher *b = xcalloc(1, sizeof *b);
    *b = (struct batcher){
        .handle = handle,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (!thread_start(run, b, &b->thread, err))
        return false;
    *out = TAKE(b);
    return true;
}

void batcher_free(struct batcher *batcher)
{
    if (batcher == NULL)
        return;
    {
        LOCKED(&batcher->lock);
        batcher->stopping = true;
        pthread_cond_signal(&batcher->changed);
    }
    pthread_join(batcher->thread, NULL);
    free(batcher);
}

void batcher_add(struct batcher *batcher, void *item)
{
    LOCKED(&batcher->lock);
    *ARRAY_PUSH(batcher->items, batcher->count) = item;
    pthread_cond_signal(&batcher->changed);
}
