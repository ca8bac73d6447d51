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

/* All of its runs on head, or on base. */
struct check_side {
    int64_t runs;
    int64_t failures;
    bool started; /* else there is no exit code and no duration */
    int64_t exit_code;
    int64_t duration_ms;
    char *output; /* may be NULL */
    struct strlist refused;
    bool cached; /* of base only */
};

/* Names of tests, by their own verdicts. */
struct check_tests {
    struct strlist broken, already_failing, fixed, flaky, failed;
};

struct check_result {
    char *name;
    char *command;
    enum verdict verdict;
    char *summary;
    struct check_side head;
    struct check_side *base; /* NULL if it did not run */
    struct check_tests tests;
};
extern const struct shape check_result_shape;
