/* check.h: the result of one check, as a report gives it. docs/using/report.md describes the
 * fields. */
#pragma once

#include "app/protocol/codec.h"

enum verdict {
    VERDICT_NOT_RUN,
    VERDICT_PASSED,
    VERDICT_BROKEN,
    VERDICT_ALREADY_FAILING,
    VERDICT_FIXED,
    VERDICT_FLAKY,
    VERDICT_FAILED,
    VERDICT_TIMED_OUT,
    VERDICT_COUNT,
};
extern const char *const verdict_names[];

/* What lies behind a verdict. docs/using/evidence.md describes each. */
enum cause {
    CAUSE_NONE,

    /* How a check is broken. */
    CAUSE_FAILS,
    CAUSE_HANGS,
    CAUSE_MEMORY,
    CAUSE_DISK,
    CAUSE_CRASHES,
    CAUSE_NO_TESTS,
    CAUSE_NEWLY_FLAKY,

    /* Why its result is missing. */
    CAUSE_OUTAGE,
    CAUSE_REFUSED,
    CAUSE_NO_BASE,
    CAUSE_NEW_FAILURES,
    CAUSE_UNACCOUNTED,
    CAUSE_NEAR_LIMIT,
    CAUSE_TOO_FEW_RUNS,

    /* Why nothing could be learnt. */
    CAUSE_SHARED,  /* base is no better */
    CAUSE_BLOCKED, /* a step failed, and that has a result of its own */
    CAUSE_COUNT,
};
extern const char *const cause_names[];

/* All of its runs on head, or on base. */
struct check_side {
    int64_t runs;
    int64_t failures;
    bool started; /* else there is no exit code and no duration */
    int64_t exit_code;
    int64_t duration_ms;
    char *output; /* may be NULL */
    struct strlist refused;
    bool timed_out;
    bool counted; /* the runner gave the next two */
    int64_t tests_run, tests_skipped;
    bool cached; /* of base only */
};

/* Names of tests, by their own verdicts. */
struct check_tests {
    struct strlist broken, already_failing, fixed, flaky, failed;
    struct strlist removed, skipped, missing; /* they pass on base */
};

struct check_result {
    char *name;
    char *command;
    bool step; /* it is `setup`, say, and is listed because it failed */
    enum verdict verdict;
    enum cause cause;
    char *summary;
    char *test_output; /* what the failing tests themselves printed; may be NULL */
    struct check_side head;
    struct check_side *base; /* NULL if it did not run */
    struct check_tests tests;
};
extern const struct shape check_result_shape;

/* True if the change removes or skips tests that run on base. */
bool check_drops_tests(const struct check_result *check);
