#include "app/review/checks/narrow.h"

#include <string.h>

#include "base/text.h"

#define MAX_SELECTED 50

/* "tests.test_sum::test_add[2]" and "example/sum::TestAdd/zero" both select by
 * the function's name. The guest chose it, so nothing but a plain word is used. */
static bool add_function(const char *test, struct strlist *functions)
{
    const char *separator = strstr(test, "::");
    if (separator == NULL)
        return false;
    const char *start = separator + 2;
    AUTO_FREE char *function = xstrndup(start, strcspn(start, "[/"));
    if (!text_is_name(span_of(function), "_"))
        return false;
    if (!strlist_has(functions, function))
        strlist_add(functions, function);
    return functions->len <= MAX_SELECTED;
}

char *narrow_to_failures(const struct tests *tests)
{
    AUTO_STRLIST failed = {0};
    AUTO_STRLIST functions = {0};
    tests_failed(tests, &failed);
    if (tests->runner == RUNNER_OTHER || failed.len == 0)
        return NULL;
    for (size_t i = 0; i < failed.len; i++) {
        if (!add_function(failed.items[i], &functions))
            return NULL;
    }

    bool go = tests->runner == RUNNER_GO;
    AUTO_BUF names = BUF_INIT(MAX_SELECTED * (TESTS_MAX_NAME + 4));
    for (size_t i = 0; i < functions.len; i++)
        buf_addf(&names, "%s%s", i == 0 ? "" : go ? "|" : " or ", functions.items[i]);
    if (go)
        return xasprintf("export GOFLAGS=\"$GOFLAGS -run=^(%s)\\$\"\n", buf_str(&names));
    return xasprintf("export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS -k '%s'\"\n", buf_str(&names));
}

bool narrow_is_faithful(const struct trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (trial_failed(&trials[i]) && !tests_any_failed(&trials[i].tests))
            return false;
    }
    return true;
}

bool narrow_failures_recur(const struct tests *tests, const struct trial *trials, size_t count)
{
    AUTO_STRLIST failed = {0};
    AUTO_TESTS again = {0};
    tests_failed(tests, &failed);
    for (size_t i = 0; i < count; i++)
        tests_add(&again, &trials[i].tests);
    for (size_t i = 0; i < failed.len; i++) {
        if (tests_count(&again, failed.items[i]).failures == 0)
            return false;
    }
    return true;
}
