#include "base/json.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static void assert_becomes(void (*add)(struct buf *, struct span), const char *in, const char *out)
{
    AUTO_BUF b = BUF_INIT(KIB);
    add(&b, span_of(in));
    assert_string_equal(buf_str(&b), out);
}

TEST(bad_utf8_is_repaired)
{
    assert_becomes(text_add_utf8, "é😀", "é😀");
    assert_becomes(text_add_utf8, "\xC0\xAF", "��");
    assert_becomes(text_add_utf8, "\xED\xA0\x80", "���");
    assert_becomes(text_add_utf8, "a\xE2\x82", "a��");
}

TEST(a_terminal_gets_no_control_sequence)
{
    assert_becomes(text_add_printable, "\033[1;31mred\033[0m\r\nok\r", "red\nok\n");
    assert_becomes(text_add_printable, "\033]0;title\a", "�]0;title�");
    assert_becomes(text_add_printable, "a\xC2\x9B", "a�");
    assert_becomes(text_add_line, "a\nb", "a b");
}

TEST(a_shell_word_stays_one_word)
{
    assert_becomes(text_add_shell_word, "src/a.c", "src/a.c");
    assert_becomes(text_add_shell_word, "", "''");
    assert_becomes(text_add_shell_word, "it's $HOME", "'it'\\''s $HOME'");
}

TEST(the_nearest_name_is_near)
{
    const char *const names[] = {"checks", "setup", "services", NULL};
    assert_string_equal(text_nearest("chekcs", names), "checks");
    assert_string_equal(text_nearest("SERVICE", names), "services");
    assert_null(text_nearest("banana", names));
}

TEST(any_bytes_become_valid_text_within_the_limit)
{
    static const char *const pieces[] = {"a", "é", "€", "😀", "\xFF", "\xE2", "\033[", "\r", "\x80"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF raw = BUF_INIT(4 * KIB);
        for (uint32_t n = unit_random(&seed, 300); n > 0; n--)
            buf_add_str(&raw, pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        AUTO_BUF safe = BUF_INIT(raw.len * 3);
        text_add_printable(&safe, buf_span(&raw));
        assert_false(safe.overflowed || span_has_byte(buf_span(&safe), '\033'));

        /* jansson's validator is the second opinion. */
        AUTO_BUF clipped = BUF_INIT(128 + unit_random(&seed, 200));
        text_add_clipped(&clipped, buf_span(&safe), clipped.limit);
        AUTO_JSON valid = json_string(buf_str(&clipped));
        assert_false(clipped.overflowed);
        assert_non_null(valid);
        AUTO_JSON was_valid = json_string(buf_str(&raw));
        assert_int_equal(was_valid != NULL, text_is_utf8(buf_span(&raw)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_utf8_is_repaired),
        cmocka_unit_test(a_terminal_gets_no_control_sequence),
        cmocka_unit_test(a_shell_word_stays_one_word),
        cmocka_unit_test(the_nearest_name_is_near),
        cmocka_unit_test(any_bytes_become_valid_text_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
