#include "guest/results/echo.h"
#include "tests/unit/unit.h"

#define AUTO_ECHO __attribute__((cleanup(echo_release))) struct echo
#define GO(action, rest) "{\"Action\":\"" action "\",\"Package\":\"p\"" rest "}\n"
#define SAYS(test, text) GO("output", ",\"Test\":\"" test "\",\"Output\":\"" text "\\n\"")

TEST(go_events_become_plain_text_however_they_are_split)
{
    static const char output[] = SAYS("TestA", "quiet") SAYS("TestB", "=== RUN   TestB")
        SAYS("TestB", "got 3") GO("pass", ",\"Test\":\"TestA\"") SAYS("TestB", "--- FAIL: TestB")
            GO("fail", ",\"Test\":\"TestB\"") "{\"other\":1}\n\xFF no end";
    for (size_t size = 1; size < sizeof output; size++) {
        AUTO_ECHO echo;
        echo_init(&echo);
        for (struct span rest = span_of(output), part; rest.len > 0; echo_add(&echo, part))
            span_take(&rest, MIN_OF(size, rest.len), &part);
        assert_string_equal(buf_str(&echo.shown),
                            "--- FAIL: TestB\ngot 3\n{\"other\":1}\n\xFF no end");
    }
}

TEST(a_test_that_never_ends_is_shown_when_that_is_due)
{
    AUTO_ECHO echo;
    echo_init(&echo);
    echo_add(&echo, span_of(SAYS("TestA", "=== RUN   TestA") SAYS("TestA", "waiting")));
    assert_int_equal(echo.shown.len, 0);
    assert_true(deadline_left_ms(echo.due) < MINUTE_MS);
    echo_flush(&echo);
    assert_string_equal(buf_str(&echo.shown), "=== RUN   TestA\nwaiting\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(go_events_become_plain_text_however_they_are_split),
        cmocka_unit_test(a_test_that_never_ends_is_shown_when_that_is_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
