#include <stdlib.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_review_covers_what_changed),
        cmocka_unit_test(taking_a_file_back_is_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
