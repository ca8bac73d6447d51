/* What holds for every format: names, limits, and the output kept for a failure. */
#include <string.h>

#include "base/text.h"
#include "tests/unit/guest/results/expect.h"

static size_t count_lines(const char *file, const char *start)
{
    size_t count = 0;
    for (struct span rest = span_of(file), line; span_take_line(&rest, &line);)
        count += span_starts(line, start);
    return count;
}

TEST(namesakes_are_numbered_by_position)
{
    assert_output("ok 1 same\nnot ok 2 same\nok 3 same\n", "open 0 0|F same (2)|P same|P same (3)");
    assert_output("ok 1 a (2)\nok 2 a\nok 3 a\n", "open 0 0|P a (2)|P a|P a (3)");
}

TEST(long_names_that_start_alike_stay_apart)
{
    AUTO_FREE char *tap = xasprintf("ok 1 - %0400d\nok 2 - %0400d\nok 3 - %0400d\n", 1, 2, 2);
    AUTO_FREE char *alone = xasprintf("ok 1 - %0400d\n", 2);
    AUTO_FREE char *file = results_of(tap, NULL);
    AUTO_FREE char *second = results_of(alone, NULL);
    assert_int_equal(count_lines(file, "P 000"), 3);
    assert_non_null(strstr(file, strchr(second, '\n')));
    for (struct span rest = span_of(file), line; span_take_line(&rest, &line);)
        assert_true(line.len <= strlen("P ") + RESULTS_MAX_NAME);
}

TEST(a_suite_past_the_limit_is_damaged_and_keeps_its_failure)
{
    AUTO_BUF tap = BUF_INIT(16 * MIB);
    for (int i = 1; i <= RESULTS_MAX_TESTS; i++)
        buf_addf(&tap, "ok %d\n", i);
    buf_add_str(&tap, "not ok - last\n");
    AUTO_FREE char *file = results_of(buf_str(&tap), NULL);
    assert_true(span_starts(span_of(file), "results damaged 0 0\nF last\n"));
    assert_int_equal(count_lines(file, "P "), RESULTS_MAX_TESTS - 1);
}

TEST(long_output_keeps_its_start_and_its_end)
{
    AUTO_BUF tap = BUF_INIT(MIB);
    buf_add_str(&tap, "not ok 1 - a\n# first\n");
    for (int i = 0; i < 5000; i++)
        buf_addf(&tap, "# log %d\n", i);
    buf_add_str(&tap, "# last\n#     at run (node:internal/main:1:1)\n");
    AUTO_FREE char *file = results_of(buf_str(&tap), NULL);
    struct span detail = span_of(strchr(file, '>'));
    assert_true(span_starts(detail, "> first\n") && span_ends(detail, "> log 4999\n> last\n"));
    assert_true(span_contains(detail, "\n> [...]\n") && detail.len <= RESULTS_MAX_DETAIL);
}

TEST(only_the_first_failures_have_their_output)
{
    AUTO_BUF tap = BUF_INIT(MIB);
    for (int i = 0; i < 2 * TEST_LIST_MAX_DETAILS; i++)
        buf_add_str(&tap, "not ok - a\n# why\n");
    AUTO_FREE char *file = results_of(buf_str(&tap), NULL);
    assert_int_equal(count_lines(file, "F "), 2 * TEST_LIST_MAX_DETAILS);
    assert_int_equal(count_lines(file, "> "), TEST_LIST_MAX_DETAILS);
}

/* One suite, written in each format with noise between, reads back the same.
 * Stopped at any earlier line, it is never whole. */
TEST(random_suites_survive_each_format)
{
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        AUTO_BUF failures = BUF_INIT(MIB);
        AUTO_BUF passes = BUF_INIT(MIB);
        AUTO_BUF xml = BUF_INIT(MIB);
        struct buf outputs[] = {BUF_INIT(MIB), BUF_INIT(MIB), BUF_INIT(MIB)};
        struct buf *tap = &outputs[0];
        struct buf *go = &outputs[1];
        struct buf *rust = &outputs[2];
        uint32_t count = 1 + unit_random(&seed, 20);
        buf_add_str(&xml, "<testsuite>");
        buf_addf(tap, "1..%u\n", count);
        buf_add_str(go, "{\"Action\":\"start\",\"Package\":\"p\"}\n");
        buf_addf(rust, "running %u tests\n", count);
        size_t stops[ARRAY_LEN(outputs)] = {0};
        for (uint32_t i = 0, stop = unit_random(&seed, count); i < count; i++) {
            for (size_t j = 0; i == stop && j < ARRAY_LEN(outputs); j++)
                stops[j] = outputs[j].len;
            bool passed = unit_random(&seed, 3) > 0;
            AUTO_FREE char *name = xasprintf("t%u é%u", i, unit_random(&seed, 1000));
            const char *noise = unit_random(&seed, 2) ? "\r\n" : "\nsome log line\n";
            buf_addf(passed ? &passes : &failures, "|%c p::%s", passed ? 'P' : 'F', name);
            buf_addf(&xml, "<testcase classname='p' name='%s'>%s</testcase>%s", name,
                     passed ? "" : "<failure/>", noise);
            buf_addf(tap, "%sok %u - p::%s%s", passed ? "" : "not ", i + 1, name, noise);
            buf_addf(go, "{\"Action\":\"%s\",\"Package\":\"p\",\"Test\":\"%s\"}%s",
                     passed ? "pass" : "fail", name, noise);
            buf_addf(rust, "test p::%s ... %s%s", name, passed ? "ok" : "FAILED", noise);
        }
        buf_add_str(&xml, "</testsuite>");
        buf_add_str(go, "{\"Action\":\"skip\",\"Package\":\"p\"}\n");
        buf_add_str(rust, "test result: done\n");

        AUTO_FREE char *expected = xasprintf("whole 0 0%s%s", buf_str(&failures), buf_str(&passes));
        assert_report(buf_str(&xml), expected);
        for (size_t j = 0; j < ARRAY_LEN(outputs); j++) {
            assert_output(buf_str(&outputs[j]), expected);
            buf_truncate(&outputs[j], stops[j]);
            AUTO_FREE char *file = results_of(buf_str(&outputs[j]), NULL);
            assert_true(span_starts(span_of(file), "results cut "));
            buf_release(&outputs[j]);
        }
    }
}

TEST(any_bytes_give_a_short_clean_name)
{
    uint64_t seed = 9;
    for (int round = 0; round < 500; round++) {
        AUTO_BUF line = BUF_INIT(2 * KIB);
        buf_add_str(&line, "not ok 1 - x");
        for (uint32_t i = unit_random(&seed, 1000); i > 0; i--)
            buf_add_byte(&line, (char)(1 + unit_random(&seed, 255)));
        AUTO_FREE char *file = results_of(buf_str(&line), NULL);
        struct span name = span_of(file);
        assert_true(span_skip(&name, "results open 0 0\nF "));
        name = span_before(name, "\n");
        assert_true(name.len <= RESULTS_MAX_NAME && text_is_utf8(name) && !text_has_control(name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(namesakes_are_numbered_by_position),
        cmocka_unit_test(long_names_that_start_alike_stay_apart),
        cmocka_unit_test(a_suite_past_the_limit_is_damaged_and_keeps_its_failure),
        cmocka_unit_test(long_output_keeps_its_start_and_its_end),
        cmocka_unit_test(only_the_first_failures_have_their_output),
        cmocka_unit_test(random_suites_survive_each_format),
        cmocka_unit_test(any_bytes_give_a_short_clean_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
