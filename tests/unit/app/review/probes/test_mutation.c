#include <string.h>

#include "app/review/probes/mutation.h"
#include "base/buf.h"
#include "tests/unit/unit.h"

static void assert_mutates(const char *path, const char *line, const char *next, const char *to)
{
    AUTO_FREE char *mutated = mutation_of(language_of(path), span_of(line), span_of(next));
    assert_string_equal(mutated == NULL ? "" : mutated, to);
}

TEST(a_boundary_is_moved_before_anything_else)
{
    assert_mutates("a.c", "  if (a && n <= 3) // x > y", "", "  if (a && n < 3) // x > y");
    assert_mutates("a.py", "return a and b", "", "return a or b");
    assert_mutates("a.ts", "const a: Map<K, V> = b === c;", "", "const a: Map<K, V> = b !== c;");
    assert_mutates("a.rs", "fn f<'a>(n: &'a u8) -> bool { *n > 1 }", "",
                   "fn f<'a>(n: &'a u8) -> bool { *n >= 1 }");
}

TEST(a_plain_condition_is_dropped)
{
    assert_mutates("a.py", "    if not items:", "return", "    if False and not items:");
    assert_mutates("a.go", "\tif closed {", "return", "\tif false && closed {");
    assert_mutates("a.c", "if (!p) return;", "log(p);", "if (0 && !p) return;");
    assert_mutates("a.rs", "if let Some(a) = b {", "", "");
}

TEST(strings_comments_logging_and_assertions_are_left)
{
    assert_mutates("a.py", "x = 'a \\' < b'  # c < d", "", "");
    assert_mutates("a.js", "x = `a < b`; /* c < d */", "", "");
    assert_mutates("a.py", "logger.info(a > b)", "", "");
    assert_mutates("a.go", "if n > 3 {", "\tlog.Printf(n)", "");
    assert_mutates("a.rs", "debug_assert!(a < b);", "", "");
    assert_mutates("a.c", "#if A > 1", "", "");
    assert_mutates("a.py", "catalog = a > b", "", "catalog = a >= b");
}

TEST(any_line_gives_nothing_or_another_line)
{
    static const char *const pieces[] = {"if ", "(",  " < ", " == ", "'",
                                         "\"",  "\\", "//",  "#",    "a"};
    uint64_t seed = 1;
    size_t made = 0;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUF line = BUF_INIT(KIB);
        for (uint32_t n = unit_random(&seed, 7); n > 0; n--)
            buf_add_str(&line, pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        enum language language = (enum language)(1 + unit_random(&seed, LANGUAGE_C));
        AUTO_FREE char *to = mutation_of(language, buf_span(&line), buf_span(&line));
        made += to != NULL;
        assert_true(to == NULL || (strcmp(to, buf_str(&line)) != 0 && strlen(to) + 1 >= line.len));
    }
    assert_true(made > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_boundary_is_moved_before_anything_else),
        cmocka_unit_test(a_plain_condition_is_dropped),
        cmocka_unit_test(strings_comments_logging_and_assertions_are_left),
        cmocka_unit_test(any_line_gives_nothing_or_another_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
