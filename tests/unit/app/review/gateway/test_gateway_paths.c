#include <string.h>

#include "app/review/gateway/download_hosts.h"
#include "app/review/gateway/url_path.h"
#include "tests/unit/unit.h"

static bool decodes_to(const char *path, const char *expected)
{
    AUTO_BUF decoded = BUF_INIT(KIB);
    return url_path_decode(span_of(path), &decoded) && span_is(buf_span(&decoded), expected);
}

TEST(the_names_that_registries_use_are_accepted)
{
    assert_true(decodes_to("/", "/"));
    assert_true(decodes_to("/@scope%2Fa.b/", "/@scope/a.b/"));
    assert_true(decodes_to("/a/torch-2.0%2Bcpu.whl", "/a/torch-2.0+cpu.whl"));
    assert_true(
        decodes_to("/%21big/@v/v2.0.0+incompatible.zip", "/!big/@v/v2.0.0+incompatible.zip"));
    assert_true(decodes_to("/.well-known/a..b", "/.well-known/a..b"));
}

TEST(an_accepted_path_has_no_way_to_climb)
{
    static const char *const pieces[] = {"/",   "/", ".",  ".",   "a", "%2e", "%2F",
                                         "%25", "%", "2e", "%5c", ";", "%20", "%00"};
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUF path = BUF_INIT(KIB);
        AUTO_BUF decoded = BUF_INIT(KIB);
        buf_add_byte(&path, '/');
        for (uint32_t n = unit_random(&seed, 7); n > 0; n--)
            buf_add_str(&path, pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        if (!url_path_decode(buf_span(&path), &decoded))
            continue;
        accepted++;
        assert_int_equal(strcspn(buf_str(&decoded), "%;\\"), decoded.len);
        buf_add_byte(&decoded, '/');
        assert_null(strstr(buf_str(&decoded), "/../"));
        assert_null(strstr(buf_str(&decoded), "/.. /"));
    }
    assert_true(accepted > 5000);
}

TEST(only_files_with_a_version_count_as_package_files)
{
    static const char *const fixed[] = {
        "/@s/a/-/a-1.0.0.tgz",  "/p/six-1.16.0-py3-none-any.whl.metadata",
        "/m/@v/v1.6.0.mod",     "/crates/itoa/1.0.1/download",
        "/g/a/4.13/a-4.13.pom", "/dist/v20.1.0/node.tar.xz",
    };
    static const char *const moving[] = {
        "/a",
        "/a/1.0.0",
        "/simple/a-1.0/",
        "/m/@v/v1.6.info",
        "/m/@v/main.zip",
        "/g/a/1.0/maven-metadata.xml.sha1",
        "/g/a/1.0-SNAPSHOT/a-1.0.jar",
        "/1.0/tools/all.zip",
    };
    static const char *const fixed_in_a_registry[] = {
        "/org/apache/apache/23/apache-23.pom",
        "/org/json/json/20231013/json-20231013.jar.sha1",
        "/p/pywin32-306-py3-none-any.whl",
        "/latest-version/-/latest-version-5.1.0.tgz",
        "/p/tf_nightly-2.16.0.dev1-py3-none-any.whl",
    };
    for (int in_registry = 0; in_registry <= 1; in_registry++) {
        for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
            assert_true(url_path_is_package_file(span_of(fixed[i]), in_registry));
        for (size_t i = 0; i < ARRAY_LEN(moving); i++)
            assert_false(url_path_is_package_file(span_of(moving[i]), in_registry));
        for (size_t i = 0; i < ARRAY_LEN(fixed_in_a_registry); i++)
            assert_int_equal(url_path_is_package_file(span_of(fixed_in_a_registry[i]), in_registry),
                             in_registry);
    }
}

static void assert_names(enum ecosystem ecosystem, const char *text, const char *expected)
{
    AUTO_BUF document = BUF_INIT(KIB);
    buf_add_str(&document, text);
    AUTO_FREE char *prefix =
        download_hosts_parse(ecosystem, "https://i.invalid/repo/py/simple/pip/", &document);
    assert_string_equal(prefix == NULL ? "none" : prefix, expected);
}

TEST(a_registrys_metadata_names_one_folder)
{
    assert_names(ECO_PYPI, "<a href=\"https://f.invalid/packages/a/b/pip-1.whl#x\">",
                 "https://f.invalid/packages");
    assert_names(ECO_PYPI, "<a href=\"/help/\"><a href=\"../../files/pip/1/pip-1.tar.gz\">",
                 "https://i.invalid/repo/py/files");
    assert_names(ECO_PYPI, "<a href=\"file:///pip-1.whl\">", "none");
    assert_names(ECO_CRATES, "{\"dl\": \"https://f.invalid/crates\"}", "https://f.invalid/crates");
    assert_names(ECO_CRATES, "{\"dl\": \"https://f.invalid/c/x{crate}\"}", "https://f.invalid/c");
    assert_names(ECO_CRATES, "{\"dl\": \"https://{crate}.invalid/\"}", "none");
    assert_names(ECO_CRATES, "[]", "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_names_that_registries_use_are_accepted),
        cmocka_unit_test(an_accepted_path_has_no_way_to_climb),
        cmocka_unit_test(only_files_with_a_version_count_as_package_files),
        cmocka_unit_test(a_registrys_metadata_names_one_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
