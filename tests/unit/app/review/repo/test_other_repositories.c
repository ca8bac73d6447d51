#include <string.h>

#include "app/review/gateway/github_url.h"
#include "app/review/repo/submodule_url.h"
#include "base/buf.h"
#include "base/url.h"
#include "tests/unit/unit.h"

static void assert_resolves(const char *url, const char *expected)
{
    AUTO_FREE char *found = submodule_url_resolve("https://forge.invalid/a/app.git", span_of(url));
    assert_string_equal(found == NULL ? "" : found, expected);
}

TEST(each_form_of_a_submodules_url_becomes_the_web_servers)
{
    assert_resolves("../lib.git", "https://forge.invalid/a/lib.git");
    assert_resolves("../../b/lib/", "https://forge.invalid/b/lib");
    assert_resolves("git@Other.invalid:b/lib.git", "https://other.invalid/b/lib.git");
    assert_resolves("ssh://git@other.invalid:2222/b/lib", "https://other.invalid/b/lib");
    assert_resolves("git://other.invalid/b/lib", "https://other.invalid/b/lib");
    assert_resolves("https://me:pw@other.invalid/b/lib", "https://other.invalid/b/lib");
    assert_true(submodule_url_equal("https://f.invalid/A/lib.git", "https://f.invalid/a/lib"));
    assert_false(submodule_url_equal("https://f.invalid/a/lib", "https://f.invalid/a/lib2"));
}

TEST(a_submodule_cannot_name_a_file_or_a_program)
{
    static const char *const urls[] = {"",
                                       "/srv/private.git",
                                       "file:///srv/private.git",
                                       "ext::sh -c id",
                                       "a/b:c",
                                       "https://other.invalid",
                                       "https://other.invalid/a?b",
                                       "https://other.invalid/a\nb"};
    for (size_t i = 0; i < ARRAY_LEN(urls); i++)
        assert_resolves(urls[i], "");
    assert_null(submodule_url_resolve(NULL, span_of("../lib.git")));
}

/* A fork is held to a list of names, so the name must be that of what is asked for. */
TEST(an_accepted_github_url_stays_in_the_repository_that_it_names)
{
    static const char *const origins[] = {"https://github.com", "https://codeload.github.com",
                                          "https://api.github.com",
                                          "https://raw.githubusercontent.com"};
    static const char *const pieces[] = {"/",    "/o",  "/r",  "/x",     "/..",
                                         ".git", "%2e", "%2f", "?",      "/archive",
                                         "@",    "/.",  "#",   "/repos", "/zipball"};
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int round = 0; round < 100000; round++) {
        struct error err = {0};
        AUTO_BUF path = BUF_INIT(KIB);
        AUTO_GITHUB_URL github = {0};
        AUTO_URL asked = {0};
        for (uint32_t n = unit_random(&seed, 8); n > 0; n--)
            buf_add_str(&path, pieces[unit_random(&seed, ARRAY_LEN(pieces))]);
        const char *origin = origins[unit_random(&seed, ARRAY_LEN(origins))];
        if (!github_url_parse(origin, buf_span(&path), &github) || github.path == NULL)
            continue;
        accepted++;
        AUTO_FREE char *url = xasprintf("https://site.invalid%s", github.path);
        assert_ok(url_parse(url, &asked, &err));
        struct span rest = span_of(asked.path);
        assert_true(span_skip(&rest, github.repository + strlen("github.com")));
        span_skip(&rest, ".git");
        assert_true(asked.query == NULL && (rest.len == 0 || rest.data[0] == '/'));
    }
    assert_true(accepted > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_a_submodules_url_becomes_the_web_servers),
        cmocka_unit_test(a_submodule_cannot_name_a_file_or_a_program),
        cmocka_unit_test(an_accepted_github_url_stays_in_the_repository_that_it_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
