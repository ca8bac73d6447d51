#include <stdlib.h>
#include <string.h>

#include "app/evidence/narrow.h"
#include "app/evidence/tests.h"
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
        "-adds,-carries \\# twice,+test 3,+timed,+2nd try,");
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
