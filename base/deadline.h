/* deadline.h: a point on the monotonic clock, which a slow peer cannot renew. */
#pragma once

#include <pthread.h>

#include "base/base.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)

struct deadline {
    int64_t at_ms;
};

#define DEADLINE_NEVER ((struct deadline){INT64_MAX})

int64_t clock_monotonic_ms(void);
int64_t clock_unix_ms(void);

struct deadline deadline_in(int64_t ms);
struct deadline deadline_earlier(struct deadline a, struct deadline b);
bool deadline_passed(struct deadline by);

/* Never negative, and at most INT_MAX, so that it suits poll(). */
int deadline_left_ms(struct deadline by);

void deadline_sleep(struct deadline until);

/* pthread_cond_wait() with a deadline. False once it has passed. */
bool deadline_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, struct deadline by);
