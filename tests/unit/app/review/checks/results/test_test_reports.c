#include <stdlib.h>
#include <string.h>

#include "app/review/checks/narrow.h"
#include "app/review/checks/results/tests.h"
#include "base/text.h"
#include "tests/unit/unit.h"

/* "+passed,-failed," in the order they came. */
static void assert_results(const struct tests *tests, const char *expected)
{
    AUTO_BUF text = BUF_INIT(MIB);
    const char *name = NULL;
    const json_t *pair = NULL;
    json_object_foreach (tests->by_name, name, pair)
        buf_addf(&text, "%c%s,", tests_count(tests, name).failures > 0 ? '-' : '+', name);
    assert_string_equal(buf_str(&text), expected);
}

static void assert_parses(void (*parse)(struct tests *, struct span), const char *text,
                          const char *expected)
{
    AUTO_TESTS tests = {0};
    parse(&tests, span_of(text));
    assert_results(&tests, expected);
}

TEST(junit_gives_each_case)
{
    assert_parses(
        tests_parse_junit,
        "\xEF\xBB\xBF<?xml version='1.0'?>\r\n<testsuites><testsuite name='s'>"
        "<testcase classname='a' name='ok &amp; well'><system-out>x</system-out></testcase>"
        "<testcase classname='a' name='bad'><failure>no</failure></testcase>"
        "<testcase name='crash'><error/><skipped/></testcase>"
        "<testcase classname='a' name='later'><skipped/></testcase>"
        "<testcase classname='ctest' name='ctest' status='run'/>"
        "<testcase name='off' status='disabled'/></testsuite></testsuites>",
        "+a::ok & well,-a::bad,-crash,+ctest,");
}

TEST(junit_that_is_cut_short_keeps_its_whole_cases)
{
    assert_parses(tests_parse_junit, "<testsuite><testcase name='a'/><testcase name='b'><fail",
                  "+a,");
}

TEST(junit_expands_no_entity)
{
    assert_parses(tests_parse_junit,
                  "<!DOCTYPE t [<!ENTITY e 'boom'>]><testsuite><testcase name='&e;'/></testsuite>",
                  "");
}

TEST(junit_nested_too_deeply_is_dropped)
{
    AUTO_BUF xml = BUF_INIT(MIB);
    for (int i = 0; i < 1000; i++)
        buf_add_str(&xml, "<a>");
    buf_add_str(&xml, "<testcase name='deep'/>");
    assert_parses(tests_parse_junit, buf_str(&xml), "");
}

TEST(tap_is_read_by_name_not_number)
{
    assert_parses(
        tests_parse_lines,
        "TAP version 14\r\n1..7\r\nok 1 - adds\r\nnot ok 2 - carries \\# twice\r\nok 3\r\n"
        "not ok 4 - later # TODO soon\nok 5 # skip no disk\nok 6 timed # time=3ms\n"
        "okay then\nok  \texample/pkg\t0.1s\nnot ok 7 - adds\nok 2nd try\n",
        "-adds,-carries \\# twice,+test 3,+timed,+example/pkg,+adds (2),+2nd try,");
}

TEST(tap_subtests_are_named_after_their_parents)
{
    assert_parses(
        tests_parse_lines,
        "# Subtest: sum\n    # Subtest: zero\n    not ok 1 - zero\n      ---\n"
        "      error: |-\n        ok 9 - quoted\n      ...\n    ok 2 - one\nnot ok 1 - sum\n"
        "# Subtest: mean\n    ok 1 - zero\nok 2 - mean\n",
        "-sum > zero,+sum > one,-sum,+mean > zero,+mean,");
}

TEST(automake_unity_and_rust_lines_are_read)
{
    assert_parses(tests_parse_lines,
                  "PASS: a.sh\nFAIL: b\nSKIP: c\nXFAIL: d\n# FAIL: 1\ntest m::x ... ok\n"
                  "test m::y ... FAILED\ntest m::z ... ignored\ntest result: FAILED. 1 passed\n",
                  "+a.sh,-b,+d,+m::x,-m::y,");
    assert_parses(
        tests_parse_lines,
        "t.c:3:adds:PASS\nt.c:9:carries:FAIL: Expected 1\nt.c:4:later:IGNORE\nt.c:1:2: error\n",
        "+adds,-carries,");
}

TEST(go_events_give_results_and_plain_output)
{
    static const char events[] =
        "{\"Action\":\"output\",\"Package\":\"p\",\"Test\":\"TestA\",\"Output\":\"quiet\\n\"}\n"
        "{\"Action\":\"pass\",\"Package\":\"p\",\"Test\":\"TestA\"}\n"
        "{\"Action\":\"output\",\"Package\":\"p\",\"Test\":\"TestB\",\"Output\":\"=== RUN\\n\"}\n"
        "{\"Action\":\"output\",\"Package\":\"p\",\"Test\":\"TestB\",\"Output\":\"got 3\\n\"}\n"
        "{\"Action\":\"fail\",\"Package\":\"p\",\"Test\":\"TestB\"}\n"
        "{\"Action\":\"fail\",\"Package\":\"p\"}\n"
        "q/q.go:1: syntax error\n"
        "{\"Action\":\"fail\",\"Package\":\"q\"}\n";
    AUTO_TESTS tests = {0};
    AUTO_BUF plain = BUF_INIT(KIB);
    assert_false(tests_parse_go(&tests, span_of("{\"Action\":\"jump\"}\nok 1\n"), &plain));
    assert_true(tests_parse_go(&tests, span_of(events), &plain));
    assert_results(&tests, "+p::TestA,-p::TestB,-q,");
    assert_string_equal(buf_str(&plain), "got 3\nq/q.go:1: syntax error\n");
}

TEST(a_huge_suite_is_capped_and_keeps_its_failure)
{
    AUTO_BUF tap = BUF_INIT(MIB);
    for (int i = 0; i < TESTS_MAX + 100; i++)
        buf_addf(&tap, "ok %d\n", i);
    buf_add_str(&tap, "not ok - last\n");
    AUTO_TESTS tests = {0};
    tests_parse_lines(&tests, buf_span(&tap));
    assert_true(json_object_size(tests.by_name) <= TESTS_MAX);
    assert_int_equal(tests_count(&tests, "last").failures, 1);
}

static char *selection(enum runner_kind runner, const char *first, const char *second)
{
    AUTO_TESTS tests = {.runner = runner};
    tests_note(&tests, span_of("m::fine"), true);
    tests_note(&tests, span_of(first), false);
    tests_note(&tests, span_of(second), false);
    return narrow_to_failures(&tests);
}

TEST(only_plain_names_reach_the_shell)
{
    AUTO_FREE char *pytest = selection(RUNNER_PYTEST, "m::test_a['; ls]", "m.C::test_b");
    assert_string_equal(pytest,
                        "export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS -k 'test_a or test_b'\"\n");
    AUTO_FREE char *go = selection(RUNNER_GO, "x/p::TestA/zero", "x/p::TestA");
    assert_string_equal(go, "export GOFLAGS=\"$GOFLAGS -run=^(TestA)\\$\"\n");
    assert_null(selection(RUNNER_PYTEST, "m::test_a", "m::$(ls)"));
    assert_null(selection(RUNNER_GO, "x/p::TestA", "x/q"));
    assert_null(selection(RUNNER_OTHER, "m::a", "m::b"));
}

/* One suite, written in each format with noise between, reads back the same. */
TEST(random_suites_survive_each_format)
{
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        AUTO_BUF expected = BUF_INIT(MIB);
        AUTO_BUF xml = BUF_INIT(MIB);
        AUTO_BUF tap = BUF_INIT(MIB);
        AUTO_BUF go = BUF_INIT(MIB);
        buf_add_str(&xml, "<testsuite>");
        for (uint32_t i = 0, count = 1 + unit_random(&seed, 20); i < count; i++) {
            bool passed = unit_random(&seed, 3) > 0;
            AUTO_FREE char *name = xasprintf("t%u \xC3\xA9%u", i, unit_random(&seed, 1000));
            const char *noise = unit_random(&seed, 2) ? "\r\n" : "\nsome log line\n";
            buf_addf(&expected, "%cp::%s,", passed ? '+' : '-', name);
            buf_addf(&xml, "<testcase classname='p' name='%s'>%s</testcase>%s", name,
                     passed ? "" : "<failure/>", noise);
            buf_addf(&tap, "%sok %u - p::%s%s", passed ? "" : "not ", i + 1, name, noise);
            buf_addf(&go, "{\"Action\":\"%s\",\"Package\":\"p\",\"Test\":\"%s\"}%s",
                     passed ? "pass" : "fail", name, noise);
        }
        buf_add_str(&xml, "</testsuite>");
        assert_parses(tests_parse_junit, buf_str(&xml), buf_str(&expected));
        assert_parses(tests_parse_lines, buf_str(&tap), buf_str(&expected));
        AUTO_TESTS tests = {0};
        AUTO_BUF plain = BUF_INIT(MIB);
        assert_true(tests_parse_go(&tests, buf_span(&go), &plain));
        assert_results(&tests, buf_str(&expected));
    }
}

TEST(any_bytes_give_a_short_clean_name)
{
    uint64_t seed = 9;
    for (int round = 0; round < 500; round++) {
        AUTO_BUF line = BUF_INIT(2 * KIB);
        buf_add_str(&line, "not ok 1 - x");
        for (uint32_t i = unit_random(&seed, 1000); i > 0; i--)
            buf_add_byte(&line, (char)unit_random(&seed, 256));
        AUTO_TESTS tests = {0};
        AUTO_STRLIST failed = {0};
        tests_parse_lines(&tests, buf_span(&line));
        tests_failed(&tests, &failed);
        assert_int_equal(failed.len, 1);
        struct span name = span_of(failed.items[0]);
        assert_true(name.len <= TESTS_MAX_NAME && text_is_utf8(name));
        assert_null(strpbrk(name.data, "\r\n\x1b"));
    }
}

TEST(tests_that_share_a_name_are_counted)
{
    assert_parses(tests_parse_lines, "ok 1 same\nnot ok 2 same\nok 3 same\n",
                  "-same,+same (2),+same (3),");
    assert_parses(tests_parse_lines, "not ok 1 same\nok 2 same\nnot ok 3 same\n",
                  "-same,-same (2),+same (3),");
    assert_parses(tests_parse_lines,
                  "test a.rs - f (line 3) ... FAILED\ntest a.rs - f (line 9) ... ok\n",
                  "-a.rs - f,+a.rs - f (2),");
}

TEST(a_module_that_pytest_imports_counts_as_a_pass)
{
    assert_parses(tests_parse_junit,
                  "<testsuite name='pytest'><testcase classname='' name='t.b'><error/></testcase>"
                  "<testcase classname='t.a' name='x'><failure/></testcase></testsuite>",
                  "-t.b,+t,+t.a,-t.a::x,");
}

TEST(unittest_plain_go_and_colour_are_read)
{
    assert_parses(tests_parse_lines,
                  "test_a (m.C.test_a) ... ok\nERROR: 12:00 noise\n"
                  "ERROR: test_b (m.C.test_b)\n----------\n",
                  "+test_a (m.C.test_a),-test_b (m.C.test_b),");
    assert_parses(tests_parse_lines,
                  "--- FAIL: TestA (0.01s)\nFAIL\nFAIL\tx/p\t0.1s\nok  \tx/q\t(cached)\n"
                  "FAIL\tx/r [build failed]\n",
                  "-TestA,-x/p,+x/q,-x/r,");
    assert_parses(tests_parse_lines, "\x1b[0;31mFAIL\x1b[m: a.sh\n\nFAIL: a\n=======\n", "-a.sh,");
    assert_parses(tests_parse_lines, "FAIL: a\n====================\n", "-a,");
}

TEST(mocha_jest_and_vitest_are_read)
{
    assert_parses(
        tests_parse_lines,
        "  sum\n    ✔ adds (2 ways)\n    1) carries\n      ✔ slow (102ms)\n      - later\n"
        "  2 passing (122ms)\n  1 failing\n\n  1) sum\n       carries:\n"
        "> b@1.0.0 test\n  1) first\n  0 passing (1ms)\n",
        "+adds (2 ways),-carries,+slow,-first,");
    assert_parses(tests_parse_lines,
                  "FAIL j/a.test.js (5.1 s)\n  ● sum › carries\nFAIL j/c.test.js\n"
                  "  ● Test suite failed to run\nPASS j/b.test.js\n  ● Console\n",
                  "-j/a.test.js,-sum › carries,-j/c.test.js,+j/b.test.js,");
    assert_parses(
        tests_parse_lines,
        " \x1b[32m✓\x1b[39m v/b.test.ts (1 test) 2ms\n FAIL  v/c.test.js [ v/c.test.js ]\n"
        " FAIL  v/a.test.js > sum > carries\n",
        "+v/b.test.ts,-v/c.test.js,-v/a.test.js,-v/a.test.js > sum > carries,");
    assert_parses(tests_parse_lines, "  1) a list\n✖ 3 problems\nFAIL to plan\n✓ built\n", "");
}

TEST(a_selection_must_fail_for_its_own_tests)
{
    AUTO_TESTS first = {0};
    tests_note(&first, span_of("m::a"), false);
    struct trial runs[] = {{.ending = END_PASSED}, {.ending = END_FAILED}, {.ending = END_FAILED}};
    tests_note(&runs[1].tests, span_of("m::a"), false);
    tests_note(&runs[2].tests, span_of("m::a"), true);
    assert_false(narrow_failures_recur(&first, runs, 1));
    assert_true(narrow_failures_recur(&first, runs, 2));
    assert_true(narrow_is_faithful(runs, 2));
    assert_false(narrow_is_faithful(runs, 3));
    for (size_t i = 0; i < ARRAY_LEN(runs); i++)
        trial_release(&runs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(junit_gives_each_case),
        cmocka_unit_test(junit_that_is_cut_short_keeps_its_whole_cases),
        cmocka_unit_test(junit_expands_no_entity),
        cmocka_unit_test(junit_nested_too_deeply_is_dropped),
        cmocka_unit_test(tap_is_read_by_name_not_number),
        cmocka_unit_test(tap_subtests_are_named_after_their_parents),
        cmocka_unit_test(automake_unity_and_rust_lines_are_read),
        cmocka_unit_test(go_events_give_results_and_plain_output),
        cmocka_unit_test(a_huge_suite_is_capped_and_keeps_its_failure),
        cmocka_unit_test(only_plain_names_reach_the_shell),
        cmocka_unit_test(random_suites_survive_each_format),
        cmocka_unit_test(any_bytes_give_a_short_clean_name),
        cmocka_unit_test(tests_that_share_a_name_are_counted),
        cmocka_unit_test(a_module_that_pytest_imports_counts_as_a_pass),
        cmocka_unit_test(unittest_plain_go_and_colour_are_read),
        cmocka_unit_test(mocha_jest_and_vitest_are_read),
        cmocka_unit_test(a_selection_must_fail_for_its_own_tests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
