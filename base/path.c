#include "base/path.h"

#include <fnmatch.h>
#include <string.h>

#include "base/span.h"

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}

bool path_is_under(const char *path, const char *const *folders)
{
    struct span rest = span_bytes(path, (size_t)(path_name(path) - path));
    for (struct span folder; span_take_field(&rest, '/', &folder);) {
        for (size_t i = 0; folders[i] != NULL; i++) {
            if (span_is_nocase(folder, folders[i]))
                return true;
        }
    }
    return false;
}

static bool name_matches(const char *path, const char *const *patterns)
{
    while (*patterns != NULL && fnmatch(*patterns, path_name(path), 0) != 0)
        patterns++;
    return *patterns != NULL;
}

bool path_is_test(const char *path)
{
    static const char *const folders[] = {
        "test",      "tests",   "t",         "spec",         "__tests__",     "testdata",
        "testsuite", "testing", "__mocks__", "__fixtures__", "__snapshots__", NULL};
    static const char *const names[] = {"test[_.-]*",    "tests.*",     "*[_.-]test.*",
                                        "*[_.-]tests.*", "*[_.]spec.*", "*Test.java",
                                        "*Tests.java",   "conftest.py", NULL};
    /* Such as a workflow's test.yml, or requirements-test.txt. */
    static const char *const settings[] = {".*",    "*.yml", "*.yaml", "*.json", "*.toml",
                                           "*.txt", "*.ini", "*.cfg",  NULL};
    static const char *const readme[] = {"README*", NULL};
    /* Prose in a folder of tests is their input, but spec/ may as well hold a specification. */
    if (path_is_under(path, folders))
        return !name_matches(path, readme) &&
               !(path_is_prose(path) && span_starts(span_of(path), "spec/"));
    return name_matches(path, names) && !name_matches(path, settings) && !path_is_prose(path);
}

bool path_is_prose(const char *path)
{
    static const char *const names[] = {"*.md",    "*.rst", "*.adoc",  "README*", "LICENSE*",
                                        "CHANGE*", "NEWS*", "AUTHORS", NULL};
    return name_matches(path, names);
}
