#include <string.h>

#include "app/review/checks/results.h"
#include "base/buf.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static const char sound[] = "results whole 5 1\nP b\nF a\n> 1 != 2\n> \n> at a.py\nS c\nf a.js\n";

TEST(tests_are_counted_and_groups_are_not)
{
    struct results results = results_parse(span_of(sound));
    assert_int_equal(results.state, RESULTS_WHOLE);
    assert_true(results.ran == 7 && results.skipped == 2 && results.unnamed == 5);
    assert_string_equal(tests_find(&results.tests, "a")->output, "1 != 2\n\nat a.py\n");
    assert_true(tests_find(&results.tests, "a.js")->is_group);
    tests_release(&results.tests);
}

TEST(any_other_form_is_damaged)
{
    static const char *const texts[] = {
        "",
        "results whole 0 0",
        "results fine 0 0\n",
        "results whole -1 0\n",
        "results whole 0 0\nP a\nF a\n",
        "results whole 0 0\nP a\n> output of a pass\n",
        "results whole 0 0\nP \x1b[31m\n",
        "results whole 0 0\nP \xff\n",
        "results whole 0 0\nP a\nP cut sho",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct results results = results_parse(span_of(texts[i]));
        assert_true(results.state == RESULTS_DAMAGED && results.tests.count == 0);
    }
}

TEST(the_limit_is_far_past_the_largest_suites)
{
    AUTO_BUF text = BUF_INIT(RESULTS_MAX_BYTES);
    buf_add_str(&text, "results whole 0 0\n");
    for (int i = 0; i < RESULTS_MAX_TESTS; i++)
        buf_addf(&text, "P %d\n", i);
    struct results results = results_parse(buf_span(&text));
    assert_true(results.ran >= 500000);
    tests_release(&results.tests);

    buf_add_str(&text, "F one more\n");
    assert_int_equal(results_parse(buf_span(&text)).state, RESULTS_DAMAGED);
}

TEST(whatever_is_accepted_has_clean_and_distinct_names)
{
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof sound];
        memcpy(text, sound, sizeof sound);
        for (uint32_t edits = 1 + unit_random(&seed, 3); edits > 0; edits--)
            text[unit_random(&seed, sizeof sound - 1)] = "\n\0 >PFa\x1b\xff"[unit_random(&seed, 9)];
        struct results results = results_parse(span_bytes(text, sizeof sound - 1));
        for (size_t i = 0; i < results.tests.count; i++) {
            const struct test *test = &results.tests.items[i];
            assert_true(text_is_utf8(span_of(test->name)) &&
                        !text_has_control(span_of(test->name)));
            assert_ptr_equal(tests_find(&results.tests, test->name), test);
        }
        tests_release(&results.tests);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tests_are_counted_and_groups_are_not),
        cmocka_unit_test(any_other_form_is_damaged),
        cmocka_unit_test(the_limit_is_far_past_the_largest_suites),
        cmocka_unit_test(whatever_is_accepted_has_clean_and_distinct_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
