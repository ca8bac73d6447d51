/* thread.h: scoped locks, and running a set of tasks side by side. */
#pragma once

#include <pthread.h>

#include "base/base.h"

/* Holds the mutex until the end of the enclosing scope. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it expands to a declaration. */
#define LOCKED(mutex) \
    __attribute__((cleanup(thread_unlock), unused)) pthread_mutex_t *held_ = thread_lock(mutex)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline pthread_mutex_t *thread_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void thread_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* pthread_create(), with all signals blocked in the new thread and a stack
 * that is large enough for jansson's deepest recursion. */
MUST_USE bool thread_start(void *(*run)(void *), void *context, pthread_t *out, struct error *err);

/* Calls task(context, i) for each i below `count`, in order of i and at most
 * `width` at a time, and returns when all are done. The caller takes part, so
 * all of them run even if no thread can be started. */
void thread_for_each(size_t count, size_t width, void (*task)(void *context, size_t index),
                     void *context);
