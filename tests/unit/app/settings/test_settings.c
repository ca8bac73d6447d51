#include <stdlib.h>
#include <unistd.h>

#include "app/settings/env_file.h"
#include "app/settings/refresh.h"
#include "app/settings/registries.h"
#include "app/settings/settings.h"
#include "base/fs.h"
#include "base/log.h"
#include "llm/llm.h"
#include "sandbox/sandbox.h"
#include "tests/unit/unit.h"

static struct settings *one_setting(const char *name, const char *value)
{
    AUTO_JSON values = json_pack("{s:s}", name, value);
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
    AUTO(settings) good = one_setting("SANDBOX_DISK", "4 gib");
    assert_ok(settings_check(good, "", &err));
    assert_true(settings_number(good, "SANDBOX_DISK") == 4 * GIB);
    AUTO(settings) huge = one_setting("SANDBOX_DISK", "99999999999T");
    assert_fails(settings_check(huge, "", &err), ERR_INVALID,
                 "GLOVEBOX_SANDBOX_DISK must be a size from 64M to 1T");
}

TEST(secrets_go_over_plain_http_to_loopback_only)
{
    struct error err = {0};
    AUTO_FREE char *url = NULL;
    AUTO(settings) remote = one_setting("LLM_URL", "http://api.invalid");
    assert_fails(settings_url(remote, "LLM_URL", NULL, &url, &err), ERR_INVALID,
                 "GLOVEBOX_LLM_URL must use");
    AUTO(settings) local = one_setting("LLM_URL", "http://127.0.0.1:8/v1/");
    assert_ok(settings_url(local, "LLM_URL", NULL, &url, &err));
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
    assert_fails(settings_load(NULL, SETTINGS_ALL, &s, &err), ERR_NOT_FOUND,
                 "GLOVEBOX_GITHUB_PRIVATE_KEY_FILE: cannot read /no/such/key");
    assert_ok(settings_load(NULL, FOR_REVIEW, &s, &err));
    assert_string_equal(settings_get(s, "LLM_API_KEY"), "hunter22");
    assert_null(settings_get(s, "LLM_MODEL"));
    assert_ok(fs_remove_tree(path, &err));
}

TEST(each_default_passes_its_own_check)
{
    struct error err = {0};
    for (const struct setting_group *group = setting_groups; group->title != NULL; group++) {
        for (const struct setting *row = group->settings; row->name != NULL; row++) {
            assert_ptr_equal(setting_find(span_of(row->name)), row);
            if (row->fallback == NULL)
                continue;
            AUTO(settings) s = one_setting(row->name, row->fallback);
            assert_ok(settings_check(s, "", &err));
        }
    }
}

/* These are cast from a choice's index. */
TEST(choices_are_in_the_order_of_their_enums)
{
    static const struct {
        const char *name, *value;
        int index;
    } cases[] = {
        {"LOG_LEVEL", "debug", LOG_LEVEL_DEBUG},
        {"LOG_LEVEL", "warn", LOG_LEVEL_WARN},
        {"LOG_LEVEL", " Error", LOG_LEVEL_ERROR},
        {"LLM_PROVIDER", "anthropic", LLM_ANTHROPIC},
        {"LLM_PROVIDER", "openai", LLM_OPENAI},
        {"LLM_PROVIDER", "openai-compatible", LLM_OPENAI_COMPATIBLE},
        {"LLM_CACHE_MARKS", "on", LLM_MARKS_ON},
        {"LLM_CACHE_MARKS", "off", LLM_MARKS_OFF},
        {"SANDBOX_BACKEND", "firecracker", SANDBOX_FIRECRACKER},
        {"SANDBOX_BACKEND", "qemu", SANDBOX_QEMU},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(settings) s = one_setting(cases[i].name, cases[i].value);
        assert_int_equal(settings_choice(s, cases[i].name), cases[i].index);
    }
}

static void assert_secrets_of(unsigned users, const char *expected)
{
    AUTO_BUF names = BUF_INIT(KIB);
    for (const struct setting_group *group = setting_groups; group->title != NULL; group++) {
        for (const struct setting *row = group->settings; row->name != NULL; row++) {
            AUTO(settings) s = one_setting(row->name, "a value");
            AUTO_JSON share = settings_share(s, users);
            if (row->secret && json_object_size(share) > 0)
                buf_addf(&names, "%s ", row->name);
        }
    }
    assert_string_equal(buf_str(&names), expected);
}

TEST(each_process_gets_only_its_own_secrets)
{
    assert_secrets_of(FOR_STATUS, "");
    assert_secrets_of(FOR_WEB,
                      "DATABASE_URL GITHUB_WEBHOOK_SECRET GITHUB_WEBHOOK_SECRET_PREVIOUS ");
    assert_secrets_of(FOR_WORKER, "PROXY DATABASE_URL ");
    assert_secrets_of(FOR_SIGNER, "GITHUB_PRIVATE_KEY ");
    assert_secrets_of(FOR_REVIEW, "PROXY LLM_API_KEY LLM_HEADERS LLM_AWS_CREDENTIALS "
                                  "GATEWAY_PRIVATE_*_TOKEN GATEWAY_PRIVATE_*_CREDENTIALS ");
}

TEST(a_renewed_secret_is_read_again)
{
    struct error err = {0};
    char path[] = "/tmp/glovebox-key-XXXXXX";
    AUTO_FD fd = mkstemp(path);
    AUTO_JSON share =
        json_pack("{ss ss ss}", "LLM_API_KEY", "old", "LLM_API_KEY_FILE", path, "CA_FILE", path);
    settings_refresh(share);
    assert_true(json_is_at(share, "LLM_API_KEY", "old"));
    assert_ok(fs_write(path, span_of("new\n"), 0600, &err));
    settings_refresh(share);
    assert_true(json_is_at(share, "LLM_API_KEY", "new"));
    assert_int_equal(json_object_size(share), 3);
    unlink(path);
    settings_refresh(share);
    assert_true(json_is_at(share, "LLM_API_KEY", "new"));
}

static void assert_given(const char *repository, bool trusted, const char *expected)
{
    AUTO_JSON values = json_pack(
        "{ss ss ss ss ss ss ss}", "GATEWAY_PRIVATE", "a, a_b", "GATEWAY_PRIVATE_A_REPOSITORIES",
        "acme/*", "GATEWAY_PRIVATE_A_TOKEN", "secret 1", "GATEWAY_PRIVATE_A_TOKEN_FILE", "secret 2",
        "GATEWAY_PRIVATE_A_B_REPOSITORIES", "acme/app", "GATEWAY_PRIVATE_A_B_CREDENTIALS",
        "secret 3", "GATEWAY_PRIVATE_UNLISTED_TOKEN", "secret 4");
    AUTO(settings) settings = settings_import(values);
    AUTO_JSON share = settings_share(settings, FOR_REVIEW);
    registries_withhold(share, settings, repository, trusted);
    AUTO_BUF given = BUF_INIT(KIB);
    const char *key;
    json_t *value;
    json_object_foreach (share, key, value) {
        struct span text = span_of(json_string_value(value));
        if (span_skip(&text, "secret "))
            buf_add(&given, text);
    }
    assert_string_equal(buf_str(&given), expected);
    assert_int_equal(json_object_size(share), 3 + given.len);
}

TEST(a_review_is_given_only_the_credentials_that_it_may_use)
{
    assert_given("acme/app", true, "123");
    assert_given("acme/other", true, "12");
    assert_given("acme/app", false, "");
    assert_given("else/app", true, "");
    assert_given(NULL, true, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_env_file_reads_as_people_save_it),
        cmocka_unit_test(a_bad_line_is_named_without_its_value),
        cmocka_unit_test(any_quoted_value_comes_back),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(a_review_is_given_only_the_credentials_that_it_may_use),
        cmocka_unit_test(a_renewed_secret_is_read_again),
        cmocka_unit_test(each_default_passes_its_own_check),
        cmocka_unit_test(choices_are_in_the_order_of_their_enums),
        cmocka_unit_test(each_process_gets_only_its_own_secrets),
        cmocka_unit_test(secrets_go_over_plain_http_to_loopback_only),
        cmocka_unit_test(a_secret_comes_from_its_file_only_when_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
