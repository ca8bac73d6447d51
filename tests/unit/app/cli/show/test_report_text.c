#include "app/cli/show/report_text.h"
#include "tests/unit/unit.h"

TEST(the_terminal_is_told_what_new_tests_showed)
{
    struct new_tests_result new_tests = {.summary = (char[]){"They also pass on base."}};
    const struct report *report = &(struct report){.new_tests = &new_tests};
    AUTO_FREE char *text = NULL;
    size_t len = 0;
    FILE *to = open_memstream(&text, &len);
    report_text_print(report, to);
    fclose(to);
    assert_true(span_contains(span_of(text), "They also pass on base.\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_terminal_is_told_what_new_tests_showed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
