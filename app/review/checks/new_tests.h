/* new_tests.h: do the change's new and changed tests fail on the code before it? */
#pragma once

#include "app/review/checks/check.h"
#include "app/review/repo/diff.h"

struct change_shape {
    bool touches_code;         /* anything but tests and prose */
    struct strlist test_files; /* those that head has */
    struct strlist gone_files; /* test files that it has deleted or renamed */
};

void change_shape_of(const struct diff *diff, struct change_shape *out);

/* One check, on base with head's test files. */
struct transplant {
    const struct check *check;
    struct trial trial;
    bool build_failed; /* then the trial is the build's */
};

/* The checks that look like tests, or else all but the linters: one that dislikes
 * the mixture would say nothing about the tests. */
bool new_tests_suits(const struct plan *plan, const struct planned_check *check);

/* In a child of base that is then destroyed, in TIER_TASK. Never cache the result. */
void new_tests_run(const struct check_context *context, const struct plan *plan,
                   const struct change_shape *shape, struct transplant *transplant);

/* The report's `new_tests`, once the checks have their verdicts. NULL if none of
 * them passed on head, where the question does not arise. */
struct new_tests_result *new_tests_report(const struct transplant *transplants, size_t count,
                                          const struct strlist *files);
