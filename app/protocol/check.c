#include "app/protocol/check.h"

const char *const verdict_names[] = {"not_run",         "passed",    "broken",
                                     "already_failing", "fixed",     "flaky",
                                     "failed",          "timed_out", NULL};

static const struct field head_fields[] = {
    {FIELD(check_side, runs, INT, REQUIRED)},
    {FIELD(check_side, failures, INT, REQUIRED)},
    {FIELD(check_side, exit_code, INT, FLAGGED), .flag = offsetof(struct check_side, started)},
    {FIELD(check_side, duration_ms, INT, FLAGGED), .flag = offsetof(struct check_side, started)},
    {FIELD(check_side, output, TEXT, OPTIONAL)},
    {FIELD(check_side, refused, TEXTS, OPTIONAL)},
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
    {0},
};
static const struct shape tests_shape = {sizeof(struct check_tests), tests_fields, NULL};

static const struct field check_result_fields[] = {
    {FIELD(check_result, name, TEXT, REQUIRED)},
    {FIELD(check_result, command, TEXT, REQUIRED)},
    {FIELD(check_result, verdict, ENUM, REQUIRED), .names = verdict_names},
    {FIELD(check_result, summary, TEXT, REQUIRED)},
    {FIELD(check_result, head, STRUCT, REQUIRED), .shape = &head_shape},
    {FIELD(check_result, base, POINTER, OPTIONAL), .shape = &base_shape},
    {FIELD(check_result, tests, STRUCT, OPTIONAL), .shape = &tests_shape},
    {0},
};
const struct shape check_result_shape = {sizeof(struct check_result), check_result_fields, NULL};
