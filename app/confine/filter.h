/* filter.h: the system calls that a confined process may make. Any other fails with ENOSYS. */
#pragma once

#include "base/base.h"

/* Holds if that argument, under the mask, has the value. One with no mask always holds. */
struct confine_test {
    unsigned argument;
    uint64_t mask;
    uint64_t value;
};

#define CONFINE_INT_IS(argument, value) \
    {                                   \
        (argument), UINT32_MAX, (value) \
    }

struct confine_rule {
    const char *calls; /* their names, with a space between */
    struct confine_test tests[2];
};

/* On top of what any process needs: to read, write and wait on its descriptors, memory that
 * it cannot execute, the time, random bytes, and to end. */
struct confine_filter {
    bool threads;
    const struct confine_rule *rules; /* up to one with no calls; may be NULL */
    const struct confine_rule *more;  /* likewise */
};

/* For good, and with no_new_privs. */
MUST_USE bool confine_filter_load(const struct confine_filter *filter, struct error *err);
