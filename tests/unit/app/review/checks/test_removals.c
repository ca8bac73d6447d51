#include "tests/unit/app/review/checks/scripted.h"

static bool explains(const char *name, const char *left_name, const char *path, const char *removed,
                     const char *added)
{
    AUTO_FREE char *copy = xstrdup(left_name);
    AUTO(removals) removals = removing(path, removed, added);
    AUTO_JSON left = removals_words_of(&(struct tests){&(struct test){.name = copy}, 1});
    return removals_explain(removals, left, name);
}

TEST(a_test_that_the_diff_deletes_or_renames_is_removed)
{
    const char *py = "tests/test_sum.py";
    const char *left = "tests.test_sum::test_zero";
    assert_true(explains("tests.test_sum::test_add", left, py, "def test_add():", ""));
    assert_true(
        explains("tests.test_sum::test_add", left, py, "def test_add():", "def test_sub():"));
    assert_true(explains("tests.test_sum::test_add[a-b]", left, py, "def test_add(x, y):", ""));
    assert_true(explains("tests.test_sum::test_zero[euro]", left, "money.py", "'euro',", ""));
    assert_true(explains("tests.test_sum::test_zero[case3]", left, py, "(1, 2),", ""));
    assert_true(explains("tests.test_sum.Old::test_zero", left, py, "class Old:", "class New:"));
    assert_true(explains("tests.test_tax::test_zero", left, "tests/test_tax.py", NULL, ""));
    assert_true(
        explains("m::TestSum/two_items", "m::TestSum", "s_test.go", "{\"two items\", 3},", ""));
    assert_true(explains("sum::tests::adds", "sum::tests::subs", "src/sum.rs", "fn adds() {", ""));
    assert_true(explains("Sum > adds up", "Sum > is up", "s.test.js", "it('adds up', f)", ""));
    assert_true(explains("adds two", "adds two more", "s.test.js", "it('adds two',",
                         "it('adds two more',"));
    assert_true(
        explains("sum::adds", "sum::it_adds", "src/sum.rs", "fn adds() {", "fn it_adds() {"));
    assert_true(explains("t::version[1.3]", "t::version[3.1]", "v.py", "V = '1.3'", "V = '1.4'"));
    assert_true(explains("src/lib.rs - add", "src/lib.rs - sub", "src/lib.rs", "/// ```", ""));
    assert_true(explains("test 7", "test 1", "tests/a.t", "ok(1);", ""));
    assert_true(explains("should be equal (3)", "should be equal", "test/a.js", "t.equal(a)", ""));
}

TEST(an_edit_that_only_mentions_it_does_not_remove_it)
{
    const char *py = "tests/test_sum.py";
    const char *left = "tests.test_sum::test_zero";
    assert_false(explains("add", "subtract", "sum.c", "int add(int a)", "long add(long a)"));
    assert_false(explains("tests.test_sum::test_add", left, py, "assert total == 3", ""));
    assert_false(explains("tests.test_sum::test_add", left, py, "import test_sum", ""));
    assert_false(explains("tests.test_sum::test_add", left, "sum.py", "def add(a, b):", ""));
    assert_false(explains("tests.test_sum::test_add", left, "README.md", "Run test_add", ""));
    assert_false(explains("knows the answer", "red", "answer.sh", "answer=42", "exit 0"));
    assert_false(explains("test 7", "test 1", "lib.pl", "return 1;", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_test_that_the_diff_deletes_or_renames_is_removed),
        cmocka_unit_test(an_edit_that_only_mentions_it_does_not_remove_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
