#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#define STACK_BYTES (2 * MIB)

bool thread_start(void *(*run)(void *), void *context, pthread_t *out, struct error *err)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    int failure = pthread_create(out, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    errno = failure;
    return failure == 0 || error_errno(err, "cannot start a thread");
}

struct batch {
    atomic_size_t next;
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
};

static void *work(void *context)
{
    struct batch *batch = context;
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->count;)
        batch->task(batch->context, i);
    return NULL;
}

void thread_for_each(size_t count, size_t width, void (*task)(void *context, size_t index),
                     void *context)
{
    struct batch batch = {.count = count, .task = task, .context = context};
    size_t wanted = MIN_OF(count, width);
    AUTO_FREE pthread_t *threads = xcalloc(wanted, sizeof *threads);
    size_t started = 0;
    struct error ignored = {0};
    while (started + 1 < wanted && thread_start(work, &batch, &threads[started], &ignored))
        started++;
    work(&batch);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}
