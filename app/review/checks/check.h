/* check.h: runs one check on head and base until its verdict stands. */
#pragma once

#include "app/review/checks/sides.h"
#include "app/review/checks/verdict.h"

/* What the checks of a review share. */
struct check_context {
    const struct review *review;
    struct sides *sides;
    const struct base_cache *cache;
    bool touches_tests;
    int64_t repeat_budget_ms;
};

/* A step that failed is reported in this shape too. */
struct check {
    const char *name;
    const char *command;
    struct tally head, base;
    bool base_remembered; /* an earlier review made all the runs of base */
    char *obstacle;       /* why it was not even tried, or NULL */
};

void check_release(struct check *check);

/* Each run is in a fresh VM of TIER_TASK. Head must be prepared and sound. */
void check_run(const struct check_context *context, struct check *check);

enum verdict check_verdict(const struct check *check);

/* For the caller to free. */
NONNULL_RESULT char *check_summary(const struct check *check);

/* Appends it to the report's `checks`. */
void check_report(const struct check *check, struct report *report);
