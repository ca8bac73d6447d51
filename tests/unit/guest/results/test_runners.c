/* The runners of Ruby, PHP, .NET, Bun and Gradle. */
#include <string.h>

#include "tests/unit/guest/results/expect.h"

#define RSPEC_END "Finished in 0.1 seconds (files took 0.2 seconds to load)\n"
#define MINITEST "Run options: --seed 7\n\n# Running:\n\n"
#define RULE "===============================================================================\n"
#define BUN "bun test v1.3.0 (abc)\n\n"
#define PHPUNIT(version) "PHPUnit " version " by Sebastian Bergmann and contributors.\n\n"
#define VSTEST(name) "Test run for /w/" name ".dll (.NETCoreApp,Version=v8.0)\n"
#define VSTEST_END(failed, passed) \
    "Failed!  - Failed:     " failed ", Passed:     " passed ", Skipped:     0, Total:     9\n"
#define TRX(results, rest)                                                                 \
    "\xEF\xBB\xBF<?xml version='1.0'?><TestRun id='1'><Results>" results "</Results>" rest \
    "</TestRun>"
#define TRX_RESULT(id, name, outcome, inside)                                           \
    "<UnitTestResult testId='" id "' testName='" name "' outcome='" outcome "'>" inside \
    "</UnitTestResult>"
#define TRX_TEST(id, class) "<UnitTest id='" id "'><TestMethod className='" class "'/></UnitTest>"

TEST(lookalikes_hold_no_tests)
{
    assert_output("Failures:\n  1) a list\n3 examples, 1 failure\nError:\nA#b:\n(fail) x\n"
                  "  Failed to bind [3 ms]\nfailed twice (3ms)\n1) A::b\nOK (1 test, 1 assertion)\n"
                  "Execution failed for task ':a'.\n> No\n",
                  "none 0 0");
}

TEST(rspec_is_read)
{
    assert_output(".F*F\n\nPending: (expected)\n\n  1) Sum later\n     # Not yet\n\nFailures:\n\n"
                  "  1) Sum carries\n     Got 2 failures:\n\n     1.1) ok 1\n\n"
                  "  2) Sum is expected to eq #<Sum:0x00007f3a @n=1>\n     no\n\n" RSPEC_END
                  "4 examples, 2 failures, 1 pending\n\nFailed examples:\n\nrspec ./a.rb:5 # Sum\n"
                  "4 examples, 2 failures, 1 pending\n",
                  "whole 1 1|F Sum carries|> Got 2 failures:|> |> 1.1) ok 1|"
                  "F Sum is expected to eq #<Sum:0x @n=1>|> no");
    assert_output("An error occurred while loading ./b_spec.rb.\nSyntaxError\n" RSPEC_END
                  "0 examples, 0 failures, 1 error occurred outside of examples\n",
                  "cut 0 0|f ./b_spec.rb|> SyntaxError");
    assert_output(RSPEC_END "1 example, 1 failure\n", "damaged 0 0");
    assert_results(RSPEC_END "1 example, 0 failures\n",
                   "<testsuite name='rspec'><testcase name='a'/></testsuite>", "whole 0 0|P a");
}

TEST(minitest_is_read)
{
    assert_output(MINITEST "FE.S\n\n  1) Failure:\nSum#test_0002_takes [1] [t/a.rb:9]:\nno\n\n"
                           "  2) Error:\nA#test_b [x]:\nboom\nError:\nA#test_b [x]:\nagain\n\n"
                           "4 runs, 3 assertions, 1 failures, 1 errors, 1 skips\n",
                  "whole 1 1|F Sum#takes [1]|> no|F A#test_b [x]|> boom|> again");
    assert_output(MINITEST "A#test_a = b = 0.01 s = F\nA#test_b = hello\n0.00 s = .\n"
                           "A#test_c = 0.00 s = S\n\n  1) Failure:\nA#test_a = b [a.rb:1]:\nno\n\n"
                           "  2) Skipped:\nA#test_c [a.rb:2]:\nlater\n\n"
                           "3 runs, 1 assertions, 1 failures, 0 errors, 1 skips\n",
                  "whole 0 0|F A#test_a = b|> no|P A#test_b|S A#test_c");
    assert_output(MINITEST "F\n\nFailure:\nA#test_a [a.rb:1]:\nno\n\nbin/rails test a.rb:1\n\n..\n"
                           "3 runs, 1 assertions, 1 failures, 0 errors, 0 skips\n",
                  "whole 2 0|F A#test_a|> no");
    assert_output(MINITEST "..", "cut 0 0");
    assert_output(MINITEST
                  "Interrupted. Exiting...\n1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n",
                  "cut 1 0");
}

TEST(test_unit_is_read)
{
    assert_output("Loaded suite t\nStarted\nE\n" RULE "Error: test: a b(A): boom\n" RULE "F\n" RULE
                  "Failure: test_c(A)\nno\n" RULE "O\n" RULE "Omission: x [test_d(A)]\n" RULE
                  "4 tests, 2 assertions, 1 failures, 1 errors, 0 pendings, 1 omissions, "
                  "0 notifications\n",
                  "whole 1 1|F test: a b(A)|> boom|F test_c(A)|> no");
    assert_output("Loaded suite t\nStarted\n.", "cut 0 0");
}

TEST(bun_is_read)
{
    assert_output(BUN
                  "b.test.ts:\n\n# Unhandled error between tests\n-------\nNo module\n-------\n\n"
                  "a.test.ts:\nhi\n(pass) sum > adds [0.09ms]\nExpected: 2\n(fail) sum > [1]\n"
                  "  ^ timed out\n(skip) later\n\n2 tests failed:\n(fail) sum > [1]\n\n"
                  " 1 pass\n 1 skip\n 2 fail\n 1 error\nRan 4 tests across 2 files. [3.00ms]\n",
                  "whole 0 0|f b.test.ts|> No module|F a.test.ts > sum > [1]|> Expected: 2|"
                  "> ^ timed out|P a.test.ts > sum > adds|S a.test.ts > later|p a.test.ts");
    assert_output(BUN "a.ts:\n(fail) a\nRan 1 test across 1 file.\nBailed out after 1 failure\n",
                  "cut 0 0|F a.ts > a|p a.ts");
    assert_output(BUN "a.ts:\n 0 pass\n 1 fail\nRan 1 test across 1 file.\n", "damaged 0 0|p a.ts");
    assert_results(BUN "a.ts:\n(pass) a\n 1 pass\nRan 1 test across 1 file.\n",
                   "<testsuites name='bun test'><testcase name='a'/></testsuites>",
                   "whole 0 0|P a|p a.ts");
}

TEST(phpunit_is_read)
{
    assert_output(
        PHPUNIT(
            "9.6.7") ".EFFRS   6 / 6 (100%)\n\nThere was 1 error:\n\n1) A::b\nboom\n\n--\n\n"
                     "There were 2 failures:\n\n1) A::c with data set #0 (1, '/tmp/x')\n1) no\n\n"
                     "2) A::c with data set \"a (b)\" (2)\n\n--\n\nThere was 1 risky test:\n\n1) "
                     "A::d\n\n"
                     "ERRORS!\nTests: 6, Assertions: 4, Errors: 1, Failures: 2, Skipped: 1, Risky: "
                     "1.\n",
        "whole 1 2|F A::b|> boom|F A::c with data set #0|> 1) no|"
        "F A::c with data set \"a (b)\"");
    assert_output(PHPUNIT("11.5.0") PHPUNIT(
                      "11.5.0") "W.  2 / 2 (100%)\nOK, but there were issues!\n"
                                "Tests: 2, Assertions: 2, Warnings: 5, PHPUnit Deprecations: 1.\n",
                  "whole 2 0");
    assert_output(PHPUNIT("9.6.7") ".F\n\nThere was 1 failure:\n\n1) A::b\n\nFAILURES!\n"
                                   "Tests: 2, Assertions: 2, Failures: 1.\n",
                  "cut 1 0|F A::b");
    assert_output(PHPUNIT("9.6.7") "..PHP Fatal error:  Out of memory\n", "cut 0 0");
}

TEST(a_report_of_phpunit_takes_the_place_of_its_output)
{
    static const char testdox[] =
        PHPUNIT("9.6.7") " ✘ B\nFAILURES!\nTests: 3, Assertions: 2, Failures: 1, Risky: 1.\n";
    assert_output(testdox, "damaged 1 1");
    assert_results(testdox,
                   "<testsuites><testcase name='a' class='A' classname='A' assertions='1'/>"
                   "<testcase name='b' classname='A'><failure/></testcase>"
                   "<testcase name='c' classname='A'>"
                   "<error type='PHPUnit\\Framework\\RiskyTestError'/></testcase></testsuites>",
                   "whole 0 0|F A::b|P A::a|S A::c");
}

TEST(vstest_is_read)
{
    assert_output(VSTEST("A")
                      VSTEST("B") "  Failed A.b(x: [1]) [< 1 ms]\n  Error Message:\n" VSTEST_END(
                          "1", "2") "  Failed c [1 m 2 s]\n" VSTEST_END("1", "3"),
                  "whole 5 0|F A.b(x: [1])|>   Error Message:|F c");
    assert_output(VSTEST("A") "  Passed a [2 ms]\nTotal tests: 2\n     Passed: 2\n",
                  "whole 1 0|P a");
    assert_output(VSTEST("A") VSTEST("B") VSTEST_END("0", "2"), "cut 2 0");
    assert_output(VSTEST("A") VSTEST_END("0", "2") "Test Run Aborted.\n", "cut 2 0");
    assert_output("B.cs(1,2): error CS1002: ; expected [/w/B.csproj]\n" VSTEST("A")
                      VSTEST_END("0", "2"),
                  "cut 2 0");
    assert_output(VSTEST("A") VSTEST_END("1", "0"), "damaged 0 0");
}

TEST(trx_is_read)
{
    assert_results(
        VSTEST("A") "  Failed b [1 ms]\n" VSTEST_END("1", "1"),
        TRX(TRX_RESULT("1", "N.A.a", "Passed", "") TRX_RESULT(
                "2", "b", "Failed", "<Output><ErrorInfo><Message>no</Message></ErrorInfo></Output>")
                TRX_RESULT("3", "c", "NotExecuted", ""),
            TRX_TEST("2", "N.B, Lib") TRX_TEST("1", "N.A") "<Counters failed='1'/>"),
        "whole 0 0|F N.B.b|> no|P N.A.a|S c");
    assert_report(TRX("", "<Counters failed='1'/>"), "damaged 0 0");
    assert_report(TRX("", "<RunInfo><Text>The active test run was aborted.</Text></RunInfo>"),
                  "cut 0 0");
    assert_report("<!DOCTYPE a [<!ENTITY e 'x'>]><TestRun id='1'>" TRX_RESULT("1", "&e;", "Passed",
                                                                              "") "</TestRun>",
                  "damaged 0 0");
}

TEST(the_testing_platform_is_read)
{
    assert_output(
        "Running tests from /w/A.dll (net10.0|x64)\nfailed A.b (x) (1s 13ms)\n  no\n"
        "/w/A.dll (net10.0|x64) failed with 1 error(s) (2s)\n\nTest run summary: Failed!\n"
        "  total: 4\n  failed: 1\n  succeeded: 2\n  skipped: 1\n  duration: 2s\n",
        "whole 2 1|F A.b (x)|> no");
    assert_output("Test run summary: Failed!\n  error: 1\n\n  total: 1\n  failed: 0\n"
                  "  succeeded: 1\n  skipped: 0\n",
                  "cut 1 0");
    assert_output("Running tests from /w/A.dll\nfailed a (1ms)\n", "cut 0 0|F a");
}

TEST(a_gradle_task_that_fails_for_another_reason_cuts_the_run)
{
    static const char report[] = "<testsuite><testcase name='a'><failure/></testcase></testsuite>";
    assert_results("Execution failed for task ':test'.\n> There were failing tests. See\n", report,
                   "whole 0 0|F a");
    assert_results("Execution failed for task ':test'.\n"
                   "> Process 'Gradle Test Executor 1' finished with non-zero exit value 3\n",
                   report, "cut 0 0|F a");
}

enum runner {
    RSPEC,
    MINITEST_RUNNER,
    TEST_UNIT,
    BUN_RUNNER,
    PHPUNIT_RUNNER,
    VSTEST_RUNNER,
    PLATFORM,
    RUNNERS
};

static void add_failure(struct buf *out, enum runner runner, unsigned number, const char *name)
{
    switch (runner) {
    case RSPEC:
        buf_addf(out, "  %u) %s\n", number, name);
        break;
    case MINITEST_RUNNER:
        buf_addf(out, "%3u) Failure:\n%s [a.rb:%u]:\n", number, name, number);
        break;
    case TEST_UNIT:
        buf_addf(out, RULE "Failure: %s\n" RULE, name);
        break;
    case BUN_RUNNER:
        buf_addf(out, "(fail) %s [%u.00ms]\n", name + strlen("a.ts > "), number);
        break;
    case PHPUNIT_RUNNER:
        buf_addf(out, "%u) %s\n", number, name);
        break;
    case VSTEST_RUNNER:
        buf_addf(out, "  Failed %s [%u ms]\n", name, number);
        break;
    default:
        buf_addf(out, "failed %s (%ums)\n", name, number);
        break;
    }
}

static void add_totals(struct buf *out, enum runner runner, unsigned failed, unsigned passed)
{
    unsigned all = failed + passed;
    switch (runner) {
    case RSPEC:
        buf_addf(out, RSPEC_END "%u examples, %u failures\n", all, failed);
        break;
    case MINITEST_RUNNER:
        buf_addf(out, "%u runs, 1 assertions, %u failures, 0 errors, 0 skips\n", all, failed);
        break;
    case TEST_UNIT:
        buf_addf(out, "%u tests, %u failures, 0 notifications\n", all, failed);
        break;
    case BUN_RUNNER:
        buf_addf(out, " %u pass\n %u fail\nRan %u tests across 1 file.\n", passed, failed, all);
        break;
    case PHPUNIT_RUNNER:
        buf_addf(out, "Tests: %u, Assertions: 1, Failures: %u.\n", all, failed);
        break;
    case VSTEST_RUNNER:
        buf_addf(out, VSTEST_END("%u", "%u"), failed, passed);
        break;
    default:
        buf_addf(out, "Test run summary: Failed!\n  failed: %u\n  succeeded: %u\n  skipped: 0\n",
                 failed, passed);
        break;
    }
}

/* One suite reads back the same from each runner. Without its totals it is never whole,
 * nor if they count a failure that it does not name. */
TEST(random_suites_survive_each_runner)
{
    static const char *const openings[RUNNERS] = {"Failures:\n",
                                                  MINITEST,
                                                  "Loaded suite t\n",
                                                  BUN "a.ts:\n",
                                                  PHPUNIT("10.5.0") "There were 2 failures:\n",
                                                  VSTEST("A"),
                                                  "Running tests from /w/A.dll\n"};
    uint64_t seed = 13;
    for (unsigned round = 0; round < 100 * RUNNERS; round++) {
        enum runner runner = round % RUNNERS;
        unsigned failed = unit_random(&seed, 15), passed = unit_random(&seed, 5000);
        AUTO_BUF output = BUF_INIT(MIB);
        AUTO_BUF expected = BUF_INIT(MIB);
        buf_addf(&output, "some log line\n%s", openings[runner]);
        buf_addf(&expected, "whole %u 0", passed);
        for (unsigned i = 1; i <= failed; i++) {
            AUTO_FREE char *name = xasprintf("a.ts > A#t%u é [%u] (B)", i, unit_random(&seed, 99));
            add_failure(&output, runner, i, name);
            buf_add_str(&output, unit_random(&seed, 2) ? "\r\n" : "");
            buf_addf(&expected, "|F %s", name);
        }
        buf_add_str(&expected, runner == BUN_RUNNER ? "|p a.ts" : "");
        size_t before_totals = output.len;
        add_totals(&output, runner, failed, passed);
        assert_output(buf_str(&output), buf_str(&expected));

        buf_truncate(&output, before_totals);
        AUTO_FREE char *stopped = results_of(buf_str(&output), NULL);
        assert_true(
            span_starts(span_of(stopped), runner == RSPEC ? "results none" : "results cut"));
        add_totals(&output, runner, failed + 1, passed);
        AUTO_FREE char *short_of_one = results_of(buf_str(&output), NULL);
        assert_true(span_starts(span_of(short_of_one), "results damaged"));
    }
}

TEST(a_trx_report_that_stops_anywhere_is_damaged)
{
    static const char whole[] =
        TRX(TRX_RESULT("1", "a", "Failed", "<Message>no</Message>"), TRX_TEST("1", "A"));
    for (size_t len = 1; len < strlen(whole); len++) {
        AUTO_FREE char *part = xstrndup(whole, len);
        AUTO_FREE char *file = results_of("", part);
        assert_true(span_starts(span_of(file), "results damaged"));
    }
}

#define RSPEC_FAILS_ONCE \
    "\n\nFailures:\n\n  1) adds\n\nFinished in 1 second\n3 examples, 1 failure\n"

TEST(rspec_may_have_stopped_at_its_only_failure_if_that_is_last)
{
    assert_output("..F" RSPEC_FAILS_ONCE, "cut 2 0|F adds");
    assert_output("  adds (FAILED - 1)" RSPEC_FAILS_ONCE, "cut 2 0|F adds");
    assert_output(".F." RSPEC_FAILS_ONCE, "whole 2 0|F adds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookalikes_hold_no_tests),
        cmocka_unit_test(rspec_is_read),
        cmocka_unit_test(minitest_is_read),
        cmocka_unit_test(test_unit_is_read),
        cmocka_unit_test(bun_is_read),
        cmocka_unit_test(phpunit_is_read),
        cmocka_unit_test(a_report_of_phpunit_takes_the_place_of_its_output),
        cmocka_unit_test(vstest_is_read),
        cmocka_unit_test(trx_is_read),
        cmocka_unit_test(the_testing_platform_is_read),
        cmocka_unit_test(a_gradle_task_that_fails_for_another_reason_cuts_the_run),
        cmocka_unit_test(random_suites_survive_each_runner),
        cmocka_unit_test(a_trx_report_that_stops_anywhere_is_damaged),
        cmocka_unit_test(rspec_may_have_stopped_at_its_only_failure_if_that_is_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
