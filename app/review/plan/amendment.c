#include "app/review/plan/amendment.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"

static bool matches_any(const char *const *patterns, const char *name)
{
    for (; *patterns != NULL; patterns++) {
        if (fnmatch(*patterns, name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

const struct planned_check *plan_first_test(const struct plan *plan, bool lacking_too)
{
    const struct planned_check *first = NULL;
    for (size_t i = 0; i < plan->check_count; i++) {
        const struct planned_check *check = &plan->checks[i];
        if (check->extra || (check->missing_tool != NULL && !lacking_too) ||
            !span_starts(span_of(path_name(check->name)), "test"))
            continue;
        /* A project that the workflow does not test has its manifest's check. */
        if (span_starts(span_of(check->source), ".github/"))
            return check;
        first = first == NULL ? check : first;
    }
    return first;
}

/* Test runners take options from these, and shells or runtimes take code to run first. */
static bool may_choose_tests(const char *variable)
{
    static const char *const patterns[] = {"PYTEST_*=*",      "GOFLAGS=*",
                                           "MAVEN_ARGS=*",    "MAVEN_CONFIG=*",
                                           "*MAKEFLAGS=*",    "MAKEFILES=*",
                                           "SPEC=*",          "SPEC_OPTS=*",
                                           "TEST=*",          "TESTS=*",
                                           "TESTOPTS=*",      "TOX*=*",
                                           "MOCHA_OPTIONS=*", "CTEST_*=*",
                                           "GTEST_*=*",       "BASH_ENV=*",
                                           "ENV=*",           "PATH=*",
                                           "*_RUNNER=*",      "npm_config_script_shell=*",
                                           "*SKIP*TEST*=*",   "*TEST*FILTER*=*",
                                           "*=*-Dtest=*",     "*=*-D*skip*",
                                           "*=*--test-*",     NULL};
    return matches_any(patterns, variable);
}

static bool check_checks(const struct config *amendment, const struct plan *plan, struct error *err)
{
    if (!amendment->checks_given)
        return true;
    if (plan_first_test(plan, true) != NULL)
        return error_set(err, ERR_REFUSED,
                         "the plan has its checks, and they stay as they are: make them work");
    if (amendment->check_count != 1 || strcmp(amendment->checks[0].name, "test") != 0)
        return error_set(err, ERR_REFUSED, "give one check, called test");
    return true;
}

static bool check_steps(const struct config *amendment, const struct config *own, struct error *err)
{
    if ((amendment->setup != NULL && own->setup != NULL) ||
        (amendment->build != NULL && own->build != NULL) ||
        (amendment->services != NULL && own->services != NULL))
        return error_set(err, ERR_REFUSED, "a step whose source is " PLAN_FROM_CONFIG " must stay");
    return true;
}

bool amendment_parse(struct span text, const struct config *own, const struct plan *plan,
                     struct config **out, struct error *err)
{
    AUTO(config) amendment = config_new();
    if (!config_apply(amendment, "the config", text, err) || !check_checks(amendment, plan, err) ||
        !check_steps(amendment, own, err))
        return false;
    for (size_t i = 0; i < amendment->env.len; i++) {
        struct span name = span_before(span_of(amendment->env.items[i]), "=");
        if (may_choose_tests(amendment->env.items[i]))
            return error_set(err, ERR_REFUSED, "%.*s could change which tests run", SPAN_ARG(name));
    }
    *out = TAKE(amendment);
    return true;
}

bool amendment_may_write(const char *path, bool is_new)
{
    static const char *const locks[] = {"*.lock", "*-lock.json", "*-lock.yaml", "*.sum", NULL};
    static const char *const of_runners[] = {"conftest.py",    "pytest.ini",
                                             "pytest.toml",    "tox.ini",
                                             "setup.cfg",      "pyproject.toml",
                                             ".mocharc*",      "jest.config*",
                                             "vitest.config*", ".rspec*",
                                             "phpunit.xml",    "GNUmakefile",
                                             "maven.config",   NULL};
    static const char *const installed[] = {"node_modules", "site-packages", NULL};
    if (!is_new)
        return matches_any(locks, path_name(path));
    return path_is_under(path, installed) || !matches_any(of_runners, path_name(path));
}
