#include "app/worker/runs/remarks.h"
#include "tests/unit/unit.h"

static void assert_names(const char *text, const char *expected)
{
    AUTO_STRLIST numbers = {0};
    remarks_find_issues(span_of(text), "acme/shop", &numbers);
    AUTO_BUF joined = BUF_INIT(KIB);
    for (size_t i = 0; i < numbers.len; i++)
        buf_addf(&joined, "%s ", numbers.items[i]);
    assert_string_equal(buf_str(&joined), expected);
}

TEST(only_this_repositorys_issues_are_named)
{
    assert_names("Fixes #1, (#2) and Acme/Shop#3. See #1.", "1 2 3 ");
    assert_names("[it](https://github.com/acme/shop/issues/4#issuecomment-9)", "4 ");
    assert_names(
        "acme/other#1 acme/shop2#2 evil/acme/shop#3 https://github.com/acme/other/issues/4", "");
    assert_names("#12ab &#39; #0 #99999999999 https://a.invalid/#5 # 6", "");
    assert_names("<!-- Fixes #1 -->#2 #3 <!-- #4", "2 3 ");
    assert_names("#1 #2 #3 #4 #5 #6", "1 2 3 4 5 ");
}

TEST(any_text_gives_a_few_plain_numbers)
{
    static const char *const bits[] = {"#", "1",    "//",  "acme/shop", "/issues/",
                                       " ", "<!--", "-->", "/",         "\xff"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF text = BUF_INIT(KIB);
        for (uint32_t left = unit_random(&seed, 30); left > 0; left--)
            buf_add_str(&text, bits[unit_random(&seed, ARRAY_LEN(bits))]);
        AUTO_STRLIST numbers = {0};
        remarks_find_issues(buf_span(&text), "acme/shop", &numbers);
        assert_true(numbers.len <= REMARKS_ISSUES_MAX);
        for (uint64_t i = 0, number; i < numbers.len; i++)
            assert_true(span_to_number(span_of(numbers.items[i]), INT32_MAX, &number));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_this_repositorys_issues_are_named),
        cmocka_unit_test(any_text_gives_a_few_plain_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
