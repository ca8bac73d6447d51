/* tests.h: how often each named test passed, failed and was skipped. */
#pragma once

#include "base/span.h"

#define TEST_JEST_SEPARATOR " \xE2\x80\xBA "

struct test {
    char *name;
    char *output; /* of its first failure; may be NULL */
    uint8_t passes, failures, skips;
    bool is_group; /* a file or a package */
};

/* In the order of their names. */
struct tests {
    struct test *items;
    size_t count;
};

void tests_release(struct tests *tests);

/* Puts the items in order. False if two have one name. */
bool tests_sort(struct tests *tests);

/* All its counts are 0 if there is no such test. */
NONNULL_RESULT const struct test *tests_find(const struct tests *tests, const char *name);

/* Adds one run to the totals, and leaves it empty. False if there was no room for all. */
bool tests_absorb(struct tests *total, struct tests *run);

static inline unsigned test_sightings(const struct test *test)
{
    return (unsigned)test->passes + test->failures + test->skips;
}

/* "adds" of "pkg::Sum::adds[2]", of "Sum > adds (2)" and of "TestSum/adds". */
struct span test_own_name(const char *name);

/* True for "test 7", as the guest calls one that has no name. */
bool test_is_numbered(struct span name);

/* The guest calls the second test of a name "NAME (2)". This gives NAME. */
struct span test_without_place(const char *name);

/* Drops all but those that failed. */
void tests_keep_failures(struct tests *tests);
