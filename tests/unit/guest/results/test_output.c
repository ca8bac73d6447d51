#include "tests/unit/guest/results/expect.h"

#define THICK "======================================================================\n"
#define THIN "----------------------------------------------------------------------\n"
#define GO(action, rest) "{\"Action\":\"" action "\",\"Package\":\"p\"" rest "}\n"
#define TEST_A ",\"Test\":\"TestA\""
#define TEST_B ",\"Test\":\"TestB\""
#define SAYS(text) ",\"Output\":\"" text "\\n\""

TEST(ordinary_logs_hold_no_tests)
{
    assert_output("ok then\nok\nok 200 GET /\nokay\nERROR: 12:00 noise\nSKIP: cache\n  1) a list\n"
                  "  - item\n✖ 3 problems\nFAIL to plan\n✓ built\n  ✔ linted\nt.c:1:2: error\n"
                  "Fetching (x) ... ok\n{\"Action\":\"jump\"}\n1/2 done OK\n",
                  "none 0 0");
}

TEST(tap_is_read_by_name_not_number)
{
    assert_output("\xEF\xBB\xBFTAP version 14\r\n1..7\r\nok 1 - adds\r\n"
                  "not ok 2 - carries \\# twice\r\n# got 3\nok 3\r\nnot ok 4 - later # TODO soon\n"
                  "ok 5 # skip no disk\nok 6 timed # time=3ms\nok then\nnot ok 7 - adds\n",
                  "whole 0 0|F carries \\# twice|> got 3|F adds (2)|P adds|P test 3|S later|"
                  "S test 5|P timed");
    assert_output("ok a\nnot ok b\n1..2\n", "whole 0 0|F b|P a");
}

TEST(tap_is_whole_only_with_every_plan_met)
{
    assert_output("1..0\n", "whole 0 0");
    assert_output("ok 1 - a\n1..1\n1..1\nok 1 - b\n", "whole 0 0|P a|P b");
    assert_output("ok 1 - a\n", "open 0 0|P a");
    assert_output("1..3\nnot ok 1 - a\n", "cut 0 0|F a");
    assert_output("1..2\nok 1 - a\nok anyway\n", "cut 0 0|P a");
    assert_output("1..2\nok 1 - a\n1..1\nok 1 - b\n", "cut 0 0|P a|P b");
    assert_output("ok 1 - a\n1..2\n", "cut 0 0|P a");
    assert_output("TAP version 13\nok 1 - a\n", "cut 0 0|P a");
    assert_output("ok 1 - a\nBail out! no db\n", "cut 0 0|P a");
    assert_output("    1..2\n    ok 1 - a\nok 1 - b\n1..1\n", "cut 0 0|P a|P b");
}

TEST(tap_subtests_are_named_after_their_parents)
{
    assert_output("# Subtest: sum\n    # Subtest: zero\n    not ok 1 - zero\n      ---\n"
                  "      error: |-\n        ok 9 - quoted\n      ...\n    ok 2 - one\n"
                  "not ok 1 - sum\n# Subtest: mean\n    ok 1 - zero\nok 2 - mean\n"
                  "  ---\n  type: 'suite'\n  ...\n1..2\n",
                  "whole 0 0|F sum > zero|> error: |-|>   ok 9 - quoted|F sum|P sum > one|"
                  "P mean > zero|p mean");
    assert_output("TAP version 13\n# sum\nok 1 equal\n# mean\nok 2 equal\n1..2\n# tests 2\n",
                  "whole 0 0|P sum > equal|P mean > equal");
}

TEST(automake_is_read)
{
    assert_output("PASS: a.sh\n\x1b[0;31mFAIL\x1b[m: b\nSKIP: c\nXFAIL: d\n",
                  "open 0 0|F b|P a.sh|S d|S c");
    assert_output(
        "FAIL: a.sh\nERROR: b\n# FAIL:  1\n.. contents:: :depth: 2\n\nFAIL: a\n=======\n\n"
        "not ok 1 - inner\nFAIL a.sh (exit status: 1)\nTestsuite summary for x\n"
        "# FAIL:  1\n# ERROR: 1\n",
        "whole 0 0|F a.sh|> not ok 1 - inner|> FAIL a.sh (exit status: 1)|F b");
    assert_output("Testsuite summary for x\n# FAIL:  1\n# ERROR: 0\n", "damaged 0 0");
}

TEST(unity_is_read)
{
    assert_output("t.c:3:adds:PASS\nt.c:9:carries:FAIL: Expected 1\nt.c:4:later:IGNORE\n"
                  "3 Tests 1 Failures 1 Ignored \n",
                  "whole 0 0|F carries|> t.c:9:carries:FAIL: Expected 1|P adds|S later");
    assert_output("t.c:3:adds:PASS\n", "cut 0 0|P adds");
}

TEST(rust_is_read)
{
    assert_output("running 4 tests\ntest m::w ... noise\nok\ntest m::x - should panic ... ok\n"
                  "test m::y ... FAILED\ntest m::z ... ignored, slow\n\nfailures:\n\n"
                  "---- m::y stdout ----\nPASS: quoted\nstack backtrace:\n   0: f\n\nfailures:\n"
                  "    m::y\n\ntest result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured\n",
                  "whole 0 0|F m::y|> PASS: quoted|P m::w|P m::x|S m::z");
    assert_output("running 2 tests\ntest a ... ok\nrunning 0 tests\ntest result: ok. 0 passed\n",
                  "cut 0 0|P a");
    assert_output("running 2 tests\n..\ntest result: ok. 2 passed; 0 failed\n", "whole 2 0");
}

TEST(rust_doctests_are_numbered_by_line_and_not_as_they_end)
{
    assert_output("running 2 tests\ntest a.rs - f (line 10) ... ok\n"
                  "test a.rs - f (line 9) ... FAILED\ntest result: FAILED. 1 passed; 1 failed\n",
                  "whole 0 0|F a.rs - f|P a.rs - f (2)");
}

TEST(unittest_is_read)
{
    assert_output("test_a (m.C.test_a) ... noise\nok\ntest_b (m.C.test_b)\nIts doc ... ERROR\n"
                  "test_c (m.C.test_c) ... skipped 'no'\n\n" THICK
                  "ERROR: test_b (m.C.test_b)\n" THIN "OSError\n\n" THIN
                  "Ran 3 tests in 0.1s\n\nFAILED (errors=1, skipped=1)\n",
                  "whole 0 0|F test_b (m.C.test_b)|> OSError|P test_a (m.C.test_a)|"
                  "S test_c (m.C.test_c)");
    assert_output("..sx\n" THIN "Ran 4 tests in 0.1s\n\nOK (skipped=1, expected failures=1)\n",
                  "whole 2 2");
    assert_output("test_a (m.C) ... ok\ntest_b (m.C) ... ", "cut 0 0|P test_a (m.C)");
    assert_output(THIN "Ran 1 test in 0.1s\n\nFAILED (failures=1)\n", "damaged 1 0");
}

TEST(go_events_are_read)
{
    assert_output(GO("output", TEST_A SAYS("quiet")) GO("output", TEST_B SAYS("got \\u003c3\\\""))
                      GO("pass", TEST_A ",\"Elapsed\":0.1") GO("fail", TEST_B) GO("fail", ""),
                  "whole 0 0|F p::TestB|> got <3\"|P p::TestA");
    assert_output(
        "{\"Action\":\"build-output\"" SAYS("syntax") "}\n{\"Action\":\"build-fail\"}\n" GO(
            "output", SAYS("FAIL p [build failed]")) GO("fail", ""),
        "whole 0 0|f p|> syntax|> FAIL p [build failed]");
    assert_output(GO("start", "") GO("skip", ""), "whole 0 0");
    assert_output(GO("run", ",\"Test\":\"BenchmarkA\"") GO("pass", ""), "whole 0 0|p p");
}

TEST(a_go_package_that_crashes_is_cut)
{
    assert_output(GO("run", TEST_A) GO("pause", TEST_A) GO("run", TEST_B) GO("fail", ""),
                  "cut 0 0|f p|F p::TestB");
    assert_output(GO("output", TEST_A SAYS("panic: boom")) GO("fail", TEST_A) GO("fail", ""),
                  "cut 0 0|F p::TestA|> panic: boom");
    assert_output("--- FAIL: TestA (0.00s)\npanic: boom\nFAIL\tp\t0.1s\n",
                  "cut 0 0|F p::TestA|> panic: boom");
    assert_output("=== RUN   TestA\n", "cut 0 0");
}

TEST(plain_go_is_read)
{
    assert_output("--- FAIL: TestA (0.01s)\n    a.go:3: no\nFAIL\nFAIL\tx/p\t0.1s\n"
                  "ok  \tx/q\t(cached)\nFAIL\tx/r [build failed]\n",
                  "whole 0 0|F x/p::TestA|>     a.go:3: no|f x/r|p x/q");
    assert_output("?   \tx/p\t[no test files]\n", "whole 0 0");
}

TEST(mocha_is_read)
{
    assert_output("  sum\n    ✔ adds (2 ways)\n    1) carries\n      ✔ slow (102ms)\n    - later\n"
                  "  2 passing (122ms)\n  1 pending\n  1 failing\n\n  1) sum\n       carries:\n"
                  "     Error: x\n\n\n\n> b@1.0.0 test\n  ✔ next\n  1 passing (1ms)\n",
                  "whole 0 0|F carries|>      Error: x|P adds (2 ways)|P slow|S later|P next");
    assert_output("  ✔ adds\n  1) carries\n  1 passing (9ms)\n  1 failing\n\n  1) carries:\n",
                  "cut 0 0|F carries|P adds");
    assert_output("  ..!\n\n  2 passing (9ms)\n  1 failing\n\n  1) carries:\n",
                  "cut 2 0|F carries");
    assert_output("  .!.\n\n  2 passing (9ms)\n  1 failing\n\n  1) sum\n       carries:\n",
                  "whole 2 0|F carries");
    assert_output("  ✓ built\n  1) note\n  - item\n  ✔ adds\n  1 passing (1ms)\n",
                  "whole 0 0|P adds");
    assert_output("\n\n  sum\n    ✔ adds\n", "cut 0 0|P adds");
    assert_output("\n\n  ✔ of AVA\n  ─\n\n  1 test passed\n", "none 0 0");
}

TEST(jest_is_read)
{
    assert_output(
        "FAIL a.js (5.1 s)\n  ● sum › carries\n\n    Expected: 2\n\nFAIL c.js\n"
        "  ● Test suite failed to run\n\n    No module\nPASS b.js\n  ● Console\n"
        "Summary of all failing tests\nFAIL a.js\n  ● sum › carries\n"
        "Tests:       1 failed, 1 todo, 3 passed, 5 total\n",
        "whole 3 1|f a.js|F a.js › sum › carries|> Expected: 2|f c.js|> No module|p b.js");
    assert_output("FAIL a.js\n  sum\n    ✓ adds (3 ms)\n    ✕ adds\n  ○ skipped top\n\n"
                  "  ● sum › adds\n\n    no\nTests:       1 failed, 1 skipped, 1 passed, 3 total\n",
                  "whole 0 0|f a.js|F a.js › sum › adds (2)|> no|P a.js › sum › adds|S a.js › top");
    assert_output("PASS a.js\n", "cut 0 0|p a.js");
    assert_output("Test Suites: 1 passed, 1 of 3 total\nTests:       1 passed, 1 total\n",
                  "cut 1 0");
}

TEST(vitest_is_read)
{
    assert_output(" RUN  v3.2.7 /w\n \x1b[32m✓\x1b[39m b.ts (1 test) 2ms\n   ✓ slow 400ms\n"
                  "⎯ Failed Suites 1 ⎯\n FAIL  c.js [ c.js ]\nNo module\n⎯ Failed Tests 2 ⎯\n"
                  " FAIL  a.js > x\n FAIL  a.js > y\nsame\n⎯[2/2]⎯\n"
                  "      Tests  2 failed | 1 passed (3)\n",
                  "whole 1 0|f c.js|> No module|f a.js|F a.js > x|> same|F a.js > y|> same|p b.ts");
    assert_output(" RUN  v3\n ✓ a.js > x 2ms\n ↓ a.js > y\n      Tests  1 passed | 1 skipped (2)\n",
                  "whole 0 0|p a.js|P a.js > x|S a.js > y");
    assert_output(" RUN  v3\n      Tests  1 passed (4)\n", "cut 1 0");
    assert_output(" RUN  v3\n", "cut 0 0");
}

TEST(the_spec_reporter_of_node_is_read)
{
    assert_output("▶ sum\n  ✔ adds (3.4ms)\n  ✖ carries (1.2ms)\n  ﹣ later (0.2ms) # SKIP\n"
                  "✖ sum (6.7ms)\nℹ tests 3\nℹ fail 1\nℹ todo 0\n\n✖ failing tests:\n\n"
                  "test at a.js:2:65\n✖ carries (1.2ms)\n  1 == 2\n",
                  "whole 0 0|F sum > carries|> 1 == 2|f sum|P sum > adds|S sum > later");
    assert_output("✔ adds (3.4ms)\n", "cut 0 0|P adds");
}

TEST(the_worst_state_of_several_runners_wins)
{
    assert_output("1..1\nok 1 - a\nPASS: b\n", "open 0 0|P a|P b");
    assert_output("PASS: b\nrunning 1 test\n", "cut 0 0|P b");
    assert_results("1..1\n", "<testsuite>", "damaged 0 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_logs_hold_no_tests),
        cmocka_unit_test(tap_is_read_by_name_not_number),
        cmocka_unit_test(tap_is_whole_only_with_every_plan_met),
        cmocka_unit_test(tap_subtests_are_named_after_their_parents),
        cmocka_unit_test(automake_is_read),
        cmocka_unit_test(unity_is_read),
        cmocka_unit_test(rust_is_read),
        cmocka_unit_test(rust_doctests_are_numbered_by_line_and_not_as_they_end),
        cmocka_unit_test(unittest_is_read),
        cmocka_unit_test(go_events_are_read),
        cmocka_unit_test(a_go_package_that_crashes_is_cut),
        cmocka_unit_test(plain_go_is_read),
        cmocka_unit_test(mocha_is_read),
        cmocka_unit_test(jest_is_read),
        cmocka_unit_test(vitest_is_read),
        cmocka_unit_test(the_spec_reporter_of_node_is_read),
        cmocka_unit_test(the_worst_state_of_several_runners_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
