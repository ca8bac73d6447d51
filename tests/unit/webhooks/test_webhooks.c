#include <string.h>

#include "base/text.h"
#include "tests/unit/unit.h"
#include "webhooks/form.h"
#include "webhooks/signature.h"

/* Test case 2 of RFC 4231. */
#define KEY "Jefe"
#define MESSAGE "what do ya want for nothing?"
#define MAC "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"

static bool matches(const char *header, const char *secret, const char *body)
{
    return signature_matches(span_of(header), span_of(secret), span_of(body));
}

TEST(a_signature_must_be_whole_and_right)
{
    assert_true(matches("sha256=" MAC, KEY, MESSAGE));
    assert_false(matches("sha256=" MAC, KEY, MESSAGE "\n"));
    assert_false(matches("sha256=" MAC, "jefe", MESSAGE));
    assert_false(matches("sha256=" MAC "00", KEY, MESSAGE));
    assert_false(matches(MAC, KEY, MESSAGE));
    for (size_t i = 0; i < strlen("sha256=" MAC); i++) {
        char header[] = "sha256=" MAC;
        header[i] = header[i] == '0' ? '1' : '0';
        assert_false(matches(header, KEY, MESSAGE));
        header[i] = '\0';
        assert_false(matches(header, KEY, MESSAGE));
    }
}

TEST(an_empty_secret_matches_nothing)
{
    assert_false(
        matches("sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad", "", ""));
}

TEST(a_field_is_found_and_decoded)
{
    struct error err = {0};
    AUTO_BUF value = BUF_INIT(KIB);
    assert_ok(
        form_field(span_of("payloads=%&&=&%70ayload=a+b%2B%c3%A9=c&z"), "payload", &value, &err));
    assert_string_equal(buf_str(&value), "a b+\u00e9=c");
}

TEST(a_bad_form_says_why)
{
    static const char *const cases[][2] = {
        {"", "no payload"},       {"{\"a\": 1}", "no payload"},
        {"payload=%", "bad %"},   {"payload=%4", "bad %"},
        {"payload=%4g", "bad %"}, {"payload=1&payload=2", "more than one"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error err = {0};
        AUTO_BUF value = BUF_INIT(KIB);
        assert_fails(form_field(span_of(cases[i][0]), "payload", &value, &err), ERR_INVALID,
                     cases[i][1]);
    }
}

TEST(any_bytes_survive_a_form)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct error err = {0};
        AUTO_BUF bytes = BUF_INIT(KIB);
        AUTO_BUF form = BUF_INIT(KIB);
        AUTO_BUF value = BUF_INIT(KIB);
        for (uint32_t left = unit_random(&seed, 60); left > 0; left--)
            buf_add_byte(&bytes, (char)unit_random(&seed, 256));
        buf_add_str(&form, "a=b&payload=");
        text_add_url_escaped(&form, buf_span(&bytes), "");
        assert_ok(form_field(buf_span(&form), "payload", &value, &err));
        assert_int_equal(value.len, bytes.len);
        assert_memory_equal(buf_str(&value), buf_str(&bytes), bytes.len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signature_must_be_whole_and_right),
        cmocka_unit_test(an_empty_secret_matches_nothing),
        cmocka_unit_test(a_field_is_found_and_decoded),
        cmocka_unit_test(a_bad_form_says_why),
        cmocka_unit_test(any_bytes_survive_a_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
