/* verdict.h: what the runs so far mean, and which to make next. Pure functions.
 * docs/using/evidence.md explains the numbers. */
#pragma once

#include "app/protocol/check.h"
#include "app/review/checks/tally.h"

#define VERDICT_MAX_RUNS 10

enum verdict verdict_of(const struct tally *head, const struct tally *base);

/* The same for one test. */
enum verdict verdict_of_test(const struct tally *head, const struct tally *base, const char *name);

/* Appends the tests that failed on either side and have this verdict. */
void verdict_tests(const struct tally *head, const struct tally *base, enum verdict verdict,
                   struct strlist *names);

/* The verdict in words, for the caller to free. It quotes nothing from a guest. */
NONNULL_RESULT char *verdict_summary(const struct tally *head, const struct tally *base);

struct repeat_policy {
    bool touches_tests; /* so a check that passes may have been fixed */
    int64_t budget_ms;  /* for the repeats on each side */
    int64_t left_ms;    /* of the review */
};

struct demand {
    unsigned head, base;
};

/* The runs to make next, side by side. None once the verdict stands. */
struct demand verdict_next(const struct tally *head, const struct tally *base,
                           const struct repeat_policy *policy);
