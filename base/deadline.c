#include "base/deadline.h"

#include <limits.h>
#include <poll.h>
#include <time.h>

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_monotonic_ms(void)
{
    return read_clock_ms(CLOCK_MONOTONIC);
}

int64_t clock_unix_ms(void)
{
    return read_clock_ms(CLOCK_REALTIME);
}

struct deadline deadline_in(int64_t ms)
{
    struct deadline by;
    return __builtin_add_overflow(clock_monotonic_ms(), ms, &by.at_ms) ? DEADLINE_NEVER : by;
}

struct deadline deadline_earlier(struct deadline a, struct deadline b)
{
    return a.at_ms < b.at_ms ? a : b;
}

bool deadline_passed(struct deadline by)
{
    return deadline_left_ms(by) == 0;
}

int deadline_left_ms(struct deadline by)
{
    int64_t now = clock_monotonic_ms();
    return by.at_ms <= now ? 0 : (int)MIN_OF(by.at_ms - now, INT_MAX);
}

void deadline_sleep(struct deadline until)
{
    while (!deadline_passed(until))
        poll(NULL, 0, deadline_left_ms(until));
}

bool deadline_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, struct deadline by)
{
    if (deadline_passed(by))
        return false;
    struct timespec at = {by.at_ms / SECOND_MS, by.at_ms % SECOND_MS * 1000000};
    return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &at) == 0;
}
