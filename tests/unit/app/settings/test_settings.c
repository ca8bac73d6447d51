#include <stdlib.h>

#include "app/settings/env_file.h"
#include "app/settings/settings.h"
#include "base/fs.h"
#include "tests/unit/unit.h"

static struct settings *one_setting(const char *value)
{
    AUTO_JSON values = json_pack("{s:s}", "X", value);
    return settings_import(values);
}

TEST(an_env_file_reads_as_people_save_it)
{
    struct error err = {0};
    AUTO_JSON got = json_object();
    assert_ok(env_file_parse(span_of("\xEF\xBB\xBF"
                                     "A=1\r\n# note\r\n\r\n  export b = two words # why\r\n"
                                     "C='a # $b'\r\nD=\"q\\\"\\n\" # why\r\nE=x#y=z\r\nF="),
                             got, &err));
    AUTO_JSON wanted = json_pack("{ss ss ss ss ss ss}", "A", "1", "B", "two words", "C", "a # $b",
                                 "D", "q\"\\n", "E", "x#y=z", "F", "");
    assert_true(json_equal(got, wanted));
}

TEST(a_bad_line_is_named_without_its_value)
{
    struct error err = {0};
    AUTO_JSON got = json_object();
    assert_fails(env_file_parse(span_of("A=1\nhunter2\n"), got, &err), ERR_INVALID,
                 "line 2: expected NAME=value");
    assert_fails(env_file_parse(span_of("A=\"hunter2"), got, &err), ERR_INVALID, "not closed");
    assert_false(span_contains(span_of(err.message), "hunter2"));
}

TEST(any_quoted_value_comes_back)
{
    static const char alphabet[] = "ab #=\"'\\$`\t";
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF value = BUF_INIT(KIB);
        AUTO_BUF line = BUF_INIT(KIB);
        buf_add_str(&line, "X=\"");
        for (uint32_t n = unit_random(&seed, 12); n > 0; n--) {
            char c = alphabet[unit_random(&seed, sizeof alphabet - 1)];
            buf_add_byte(&value, c);
            buf_addf(&line, "%s%c", c == '"' || c == '\\' ? "\\" : "", c);
        }
        buf_add_str(&line, "\"\r\n");
        struct error err = {0};
        AUTO_JSON got = json_object();
        assert_ok(env_file_parse(buf_span(&line), got, &err));
        assert_string_equal(json_str_at(got, "X"), buf_str(&value));
    }
}

TEST(sizes_take_units)
{
    struct error err = {0};
    uint64_t bytes = 0;
    AUTO(settings) good = one_setting("4 gib");
    assert_ok(settings_size(good, "X", MIB, 8 * GIB, &bytes, &err));
    assert_true(bytes == 4 * GIB);
    AUTO(settings) huge = one_setting("99999999999T");
    assert_fails(settings_size(huge, "X", MIB, 8 * GIB, &bytes, &err), ERR_INVALID,
                 "GLOVEBOX_X must be a size from 1M to 8G");
}

TEST(secrets_go_over_plain_http_to_loopback_only)
{
    struct error err = {0};
    AUTO_FREE char *url = NULL;
    AUTO(settings) remote = one_setting("http://api.invalid");
    assert_fails(settings_url(remote, "X", NULL, &url, &err), ERR_INVALID, "GLOVEBOX_X must use");
    AUTO(settings) local = one_setting("http://127.0.0.1:8/v1/");
    assert_ok(settings_url(local, "X", NULL, &url, &err));
    assert_string_equal(url, "http://127.0.0.1:8/v1");
}

TEST(a_secret_comes_from_its_file_only_when_wanted)
{
    struct error err = {0};
    char path[] = "/tmp/glovebox-test-XXXXXX";
    AUTO_FD fd = mkstemp(path);
    assert_ok(fs_write(path, span_of("hunter22\r\n"), 0600, &err));
    clearenv();
    setenv("GLOVEBOX_LLM_API_KEY_FILE", path, 1);
    setenv("GLOVEBOX_GITHUB_PRIVATE_KEY_FILE", "/no/such/key", 1);
    setenv("LLM_MODEL", "not ours", 1);

    AUTO(settings) s = NULL;
    assert_fails(settings_load(NULL, NULL, &s, &err), ERR_NOT_FOUND,
                 "GLOVEBOX_GITHUB_PRIVATE_KEY_FILE: cannot read /no/such/key");
    assert_ok(settings_load(NULL, (const char *const[]){"LLM_", NULL}, &s, &err));
    assert_string_equal(settings_get(s, "LLM_API_KEY", ""), "hunter22");
    assert_null(settings_get(s, "LLM_MODEL", NULL));
    assert_ok(fs_remove_tree(path, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_env_file_reads_as_people_save_it),
        cmocka_unit_test(a_bad_line_is_named_without_its_value),
        cmocka_unit_test(any_quoted_value_comes_back),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(secrets_go_over_plain_http_to_loopback_only),
        cmocka_unit_test(a_secret_comes_from_its_file_only_when_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
