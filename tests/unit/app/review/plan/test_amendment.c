#include "app/review/plan/amendment.h"
#include "tests/unit/unit.h"

static bool is_accepted(const char *text, const char *own_text, const char *check_name)
{
    struct error err = {0};
    AUTO_FREE char *name = xstrdup(check_name);
    struct planned_check check = {.name = name};
    const struct plan plan = {.checks = &check, .check_count = 1};
    AUTO(config) own = config_new();
    AUTO(config) amendment = NULL;
    assert_ok(config_apply(own, "own", span_of(own_text), &err));
    return amendment_parse(span_of(text), own, &plan, &amendment, &err);
}

TEST(it_may_change_how_a_project_is_installed)
{
    assert_true(is_accepted("tools: {node: 22}\npackages: [libpq]\nsetup: make deps\n"
                            "env: {DATABASE_URL: x, NODE_OPTIONS: --openssl-legacy-provider}",
                            "build: make", "test"));
    assert_false(is_accepted("build: 'true'", "build: make", "test"));
}

TEST(it_may_give_a_suite_only_where_there_is_none)
{
    assert_true(is_accepted("checks: {test: mix test}", "", "lint"));
    assert_false(is_accepted("checks: {lint: 'true'}", "", "lint"));
    assert_false(is_accepted("checks: {test: 'true'}", "", "server/test"));
    assert_false(is_accepted("checks: []", "", "test"));
}

TEST(it_may_not_choose_among_the_tests)
{
    static const char *const texts[] = {
        "env: {PYTEST_ADDOPTS: -k one}",  "env: {GOFLAGS: -run=One}",
        "env: {MAVEN_OPTS: -DskipTests}", "env: {NODE_OPTIONS: --test-only}",
        "env: {SKIP_DATABASE_TESTS: 1}",  "env: {PATH: /work/repo/stubs}"};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        assert_false(is_accepted(texts[i], "", "test"));
    assert_false(amendment_may_write("tests/conftest.py", true));
    assert_false(amendment_may_write("package.json", false));
    assert_true(amendment_may_write("web/package-lock.json", false));
    assert_true(amendment_may_write(".env", true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_may_change_how_a_project_is_installed),
        cmocka_unit_test(it_may_give_a_suite_only_where_there_is_none),
        cmocka_unit_test(it_may_not_choose_among_the_tests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
