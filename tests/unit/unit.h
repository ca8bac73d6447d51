/* unit.h: cmocka, and what every unit test needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/span.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Each uses the `struct error err` that is in scope. */
#define assert_ok(call)                             \
    do {                                            \
        if (!(call))                                \
            fail_msg("%s: %s", #call, err.message); \
    } while (0)

#define assert_fails(call, expected_kind, words)                         \
    do {                                                                 \
        assert_false(call);                                              \
        if (!span_contains(span_of(err.message), words))                 \
            fail_msg("\"%s\" does not hold \"%s\"", err.message, words); \
        assert_int_equal(err.kind, expected_kind);                       \
    } while (0)

/* For property tests: the same seed gives the same numbers on every machine. */
static inline uint32_t unit_random(uint64_t *seed, uint32_t below)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*seed >> 33) % below;
}
