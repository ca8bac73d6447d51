#include <stdlib.h>

#include "app/cli/show/report_text.h"
#include "app/protocol/report.h"
#include "app/review/repo/diff.h"
#include "tests/unit/unit.h"

static void assert_scope(const char *earlier_text, const char *expected)
{
    char a[] = "a", b[] = "b";
    struct diff_file files[] = {{.path = a, .patch_id = "1"}, {.path = b, .patch_id = "2"}};
    struct diff diff = {.files = files, .file_count = ARRAY_LEN(files)};
    AUTO_JSON earlier = earlier_text == NULL ? NULL : json_loads(earlier_text, 0, NULL);
    struct diff scope = diff_changed_since(&diff, earlier);
    AUTO_BUF paths = BUF_INIT(KIB);
    for (size_t i = 0; i < scope.file_count; i++)
        buf_add_str(&paths, scope.files[i].path);
    free(scope.files);
    assert_string_equal(buf_str(&paths), expected);
}

TEST(a_later_review_covers_what_changed)
{
    assert_scope(NULL, "ab");
    assert_scope("{\"a\": \"1\"}", "b");
    assert_scope("{\"a\": \"0\", \"b\": \"2\"}", "a");
    assert_scope("{\"a\": \"1\", \"b\": \"2\"}", "");
}

TEST(taking_a_file_back_is_a_change)
{
    assert_scope("{\"a\": \"1\", \"b\": \"2\", \"c\": \"3\"}", "ab");
}

TEST(a_report_sheds_logs_and_then_files_but_no_verdict)
{
    AUTO_FREE char *text = xasprintf("%40000s", "");
    AUTO_JSON report = report_new();
    json_push(report, "checks", json_pack("{s:s, s:s}", "verdict", "broken", "output", text));
    json_push(report, "files", json_pack("{s:s}", "path", text));
    report_fit(report, 50 * KIB);
    assert_true(json_dumpb(report, NULL, 0, JSON_COMPACT) <= 50 * KIB);
    assert_int_equal(json_array_size(json_at(report, "files")), 1);
    report_fit(report, KIB);
    assert_true(json_dumpb(report, NULL, 0, JSON_COMPACT) <= KIB);
    assert_int_equal(json_array_size(json_at(report, "notes")), 1);
    assert_true(report_found_fault(report));
}

TEST(the_terminal_is_told_what_new_tests_showed)
{
    AUTO_JSON report = json_pack("{s:{s:s}}", "new_tests", "summary", "They also pass on base.");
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
        cmocka_unit_test(a_later_review_covers_what_changed),
        cmocka_unit_test(taking_a_file_back_is_a_change),
        cmocka_unit_test(a_report_sheds_logs_and_then_files_but_no_verdict),
        cmocka_unit_test(the_terminal_is_told_what_new_tests_showed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
