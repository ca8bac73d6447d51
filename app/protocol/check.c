#include "app/protocol/check.h"

const char *const verdict_names[] = {"not_run",         "passed",    "broken",
                                     "already_failing", "fixed",     "flaky",
                                     "failed",          "timed_out", NULL};

const char *const cause_names[] = {
    [CAUSE_NONE] = "",
    [CAUSE_FAILS] = "fails",
    [CAUSE_HANGS] = "hangs",
    [CAUSE_MEMORY] = "memory",
    [CAUSE_DISK] = "disk",
    [CAUSE_CRASHES] = "crashes",
    [CAUSE_NO_TESTS] = "no_tests",
    [CAUSE_NEWLY_FLAKY] = "newly_flaky",
    [CAUSE_OUTAGE] = "outage",
    [CAUSE_REFUSED] = "refused",
    [CAUSE_NO_BASE] = "no_base",
    [CAUSE_NEW_FAILURES] = "new_failures",
    [CAUSE_UNACCOUNTED] = "unaccounted",
    [CAUSE_NEAR_LIMIT] = "near_limit",
    [CAUSE_TOO_FEW_RUNS] = "too_few_runs",
    [CAUSE_SHARED] = "shared",
    [CAUSE_BLOCKED] = "blocked",
    [CAUSE_COUNT] = NULL,
};

static const struct field head_fields[] = {
    {FIELD(check_side, runs, INT, REQUIRED)},
    {FIELD(check_side, failures, INT, REQUIRED)},
    {FIELD(check_side, exit_code, INT, FLAGGED), .flag = offsetof(struct check_side, started)},
    {FIELD(check_side, duration_ms, INT, FLAGGED), .flag = offsetof(struct check_side, started)},
    {FIELD(check_side, output, TEXT, OPTIONAL)},
    {FIELD(check_side, refused, TEXTS, OPTIONAL)},
    {FIELD(check_side, timed_out, BOOL, OPTIONAL)},
    {FIELD(check_side, tests_run, INT, FLAGGED), .flag = offsetof(struct check_side, counted)},
    {FIELD(check_side, tests_skipped, INT, FLAGGED), .flag = offsetof(struct check_side, counted)},
    {0},
};
static const struct shape head_shape = {sizeof(struct check_side), head_fields, NULL};

static const struct field base_fields[] = {
    {FIELD(check_side, cached, BOOL, REQUIRED)},
    {0},
};
static const struct shape base_shape = {sizeof(struct check_side), base_fields, &head_shape};

static const struct field tests_fields[] = {
    {FIELD(check_tests, broken, TEXTS, OPTIONAL)},
    {FIELD(check_tests, already_failing, TEXTS, OPTIONAL)},
    {FIELD(check_tests, fixed, TEXTS, OPTIONAL)},
    {FIELD(check_tests, flaky, TEXTS, OPTIONAL)},
    {FIELD(check_tests, failed, TEXTS, OPTIONAL)},
    {FIELD(check_tests, removed, TEXTS, OPTIONAL)},
    {FIELD(check_tests, skipped, TEXTS, OPTIONAL)},
    {FIELD(check_tests, missing, TEXTS, OPTIONAL)},
    {0},
};
static const struct shape tests_shape = {sizeof(struct check_tests), tests_fields, NULL};

static const struct field check_result_fields[] = {
    {FIELD(check_result, name, TEXT, REQUIRED)},
    {FIELD(check_result, command, TEXT, REQUIRED)},
    {FIELD(check_result, verdict, ENUM, REQUIRED), .names = verdict_names},
    {FIELD(check_result, cause, ENUM, OPTIONAL), .names = cause_names},
    {FIELD(check_result, step, BOOL, OPTIONAL)},
    {FIELD(check_result, summary, TEXT, REQUIRED)},
    {FIELD(check_result, test_output, TEXT, OPTIONAL)},
    {FIELD(check_result, head, STRUCT, REQUIRED), .shape = &head_shape},
    {FIELD(check_result, base, POINTER, OPTIONAL), .shape = &base_shape},
    {FIELD(check_result, tests, STRUCT, OPTIONAL), .shape = &tests_shape},
    {0},
};
const struct shape check_result_shape = {sizeof(struct check_result), check_result_fields, NULL};

bool check_drops_tests(const struct check_result *check)
{
    if (check->tests.removed.len + check->tests.skipped.len > 0)
        return true;
    const struct check_side *head = &check->head, *base = check->base;
    return base != NULL && base->counted && head->counted &&
           (head->tests_run < base->tests_run || head->tests_skipped > base->tests_skipped);
}
