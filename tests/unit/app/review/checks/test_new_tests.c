#include "app/review/checks/new_tests.h"
#include "base/path.h"
#include "tests/unit/unit.h"

TEST(test_files_are_known_by_name)
{
    static const char *const tests[] = {
        "tests/a.c",        "a/test_b.py",      "b_test.go",
        "c.spec.ts",        "test.sh",          "src/test/java/A.java",
        "d/__tests__/e.js", "tests/data/in.md", "run-tests.sh"};
    static const char *const others[] = {"src/latest.c",
                                         "contest/a.c",
                                         "tests/README.md",
                                         "attest.go",
                                         ".github/workflows/test.yml",
                                         "requirements-test.txt",
                                         "tsconfig.test.json",
                                         "spec/format.md"};
    for (size_t i = 0; i < ARRAY_LEN(tests); i++)
        assert_true(path_is_test(tests[i]));
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_false(path_is_test(others[i]));
}

TEST(new_tests_run_under_the_checks_that_test)
{
    struct planned_check checks[] = {
        {.name = (char[]){"lint"}, .command = (char[]){"ruff tests"}},
        {.name = (char[]){"ci"}, .command = (char[]){"./ci.sh"}},
        {.name = (char[]){"eslint-plugin/test"}, .command = (char[]){"./t"}}};
    struct plan plan = {.checks = checks, .check_count = 2};
    assert_false(new_tests_suits(&plan, &checks[0]));
    assert_true(new_tests_suits(&plan, &checks[1]));
    plan.check_count = 3;
    assert_false(new_tests_suits(&plan, &checks[1]));
    assert_true(new_tests_suits(&plan, &checks[2]));
}

static enum new_tests_verdict verdict_after_a_pass(const char *name, const char *command)
{
    const struct check check = {
        .name = name, .command = command, .judgement.verdict = VERDICT_PASSED};
    const struct transplant transplant = {.check = &check, .trial.ending = END_PASSED};
    AUTO(report) report = report_new();
    report->new_tests = new_tests_report(&transplant, 1, &(struct strlist){0});
    return report->new_tests->verdict;
}

TEST(only_a_check_that_runs_tests_shows_that_they_pass_on_base)
{
    assert_int_equal(verdict_after_a_pass("unit", "make test"), NEW_TESTS_PASS_ON_BASE);
    assert_int_equal(verdict_after_a_pass("compile", "make"), NEW_TESTS_NOT_RUN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files_are_known_by_name),
        cmocka_unit_test(new_tests_run_under_the_checks_that_test),
        cmocka_unit_test(only_a_check_that_runs_tests_shows_that_they_pass_on_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
