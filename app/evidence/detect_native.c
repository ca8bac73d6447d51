/* Meson, CMake, configure scripts and plain Make. */
#include <string.h>

#include "app/evidence/project.h"
#include "base/text.h"

/* Inside the checkout, and unlikely to be the project's own. */
#define BUILD_DIR "_glovebox"
#define JOBS "-j\"$(nproc)\""
#define MAX_TEST_OPTIONS_BYTES 512

bool detect_meson(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "meson.build");
    if (strstr(text, "project(") == NULL && strstr(text, "project (") == NULL)
        return false;
    strlist_add_all(&project->tools, "meson", "ninja", "cc", NULL);
    project->build = xstrdup("meson setup " BUILD_DIR " && meson compile -C " BUILD_DIR);
    if (strcasestr(text, "test") != NULL)
        project_add_check(project, "test", "meson test -C " BUILD_DIR " --print-errorlogs");
    return true;
}

/* Many projects build their tests only behind an option such as FOO_BUILD_TESTS. */
static void add_test_options(struct span text, struct buf *options)
{
    for (struct span line; span_take_line(&text, &line);) {
        line = span_trim(line);
        struct span command = {0};
        struct span name = {0};
        if (!span_take_field(&line, '(', &command) || !span_is_nocase(span_trim(command), "option"))
            continue;
        line = span_trim(line);
        span_take_field(&line, ' ', &name);
        bool enables = span_contains(name, "BUILD") || span_contains(name, "ENABLE") ||
                       span_contains(name, "WITH_");
        bool tests =
            span_ends(name, "TESTS") || span_ends(name, "TESTING") || span_ends(name, "TEST");
        if (enables && tests && text_is_name(name, "_"))
            buf_addf(options, " -D%.*s=ON", SPAN_ARG(name));
    }
}

bool detect_cmake(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "CMakeLists.txt");
    if (strcasestr(text, "project(") == NULL && strcasestr(text, "project (") == NULL)
        return false;
    AUTO_BUF options = BUF_INIT(MAX_TEST_OPTIONS_BYTES);
    add_test_options(span_of(text), &options);
    strlist_add_all(&project->tools, "cmake", "make", "cc", NULL);
    project->build = xasprintf("cmake -S . -B " BUILD_DIR "%s && cmake --build " BUILD_DIR " " JOBS,
                               buf_str(&options));
    if (strcasestr(text, "enable_testing") != NULL || strcasestr(text, "(CTest)") != NULL)
        project_add_check(project, "test",
                          "ctest --test-dir " BUILD_DIR
                          " --output-on-failure --no-tests=error --output-junit ctest.xml");
    return true;
}

/* Splits "a b: c d". False for a recipe, an assignment or any other line. */
static bool split_rule(struct span line, struct span *targets, struct span *prerequisites)
{
    if (span_starts(line, "\t") || !span_has_byte(line, ':') ||
        !span_take_field(&line, ':', targets))
        return false;
    span_skip(&line, ":");
    *prerequisites = line;
    return !span_starts(line, "=") && !span_has_byte(*targets, '=') &&
           !span_has_byte(*targets, '#');
}

static bool has_word(struct span words, const char *wanted)
{
    for (struct span word; span_take_field(&words, ' ', &word);) {
        if (span_is(span_trim(word), wanted))
            return true;
    }
    return false;
}

static const char *test_target(struct span makefile)
{
    static const char *const names[] = {"test", "check", "tests"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct span rest = makefile;
        struct span targets = {0};
        struct span prerequisites = {0};
        for (struct span line; span_take_line(&rest, &line);) {
            if (split_rule(line, &targets, &prerequisites) && has_word(targets, names[i]))
                return names[i];
        }
    }
    return NULL;
}

/* A bare `make` is no build where it runs the tests, or where the file is a list of chores. */
static bool default_goal_builds(struct span makefile)
{
    static const char *const chores[] = {"test",   "check", "tests", "lint",  "help", "install",
                                         "clean",  "run",   "setup", "init",  "deps", "fmt",
                                         "format", "dev",   "serve", "deploy"};
    struct span targets = {0};
    struct span prerequisites = {0};
    for (struct span line; span_take_line(&makefile, &line);) {
        if (!split_rule(line, &targets, &prerequisites) || span_starts(targets, ".") ||
            span_has_byte(targets, '%'))
            continue;
        for (size_t i = 0; i < ARRAY_LEN(chores); i++) {
            if (has_word(targets, chores[i]) || has_word(prerequisites, chores[i]))
                return false;
        }
        return true;
    }
    return false;
}

static void add_make_check(struct project *project, const char *target)
{
    if (target == NULL)
        return;
    AUTO_FREE char *command = xasprintf("make %s", target);
    project_add_check(project, "test", command);
}

bool detect_configure(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    bool automake = tree_has(tree, folder, "Makefile.am");
    /* A checkout's file times would make a committed script regenerate itself anyway. */
    bool generate = tree_has(tree, folder, "configure.ac") &&
                    (automake || !tree_has(tree, folder, "configure"));
    if (!automake && !tree_has(tree, folder, "Makefile.in"))
        return false;
    strlist_add_all(&project->tools, "make", "cc", generate ? "autoreconf" : NULL, NULL);
    /* The build runs again after an edit, which needs no new configuration. */
    project->build = xasprintf("[ -e config.status ] || { %s./configure; } && make " JOBS,
                               generate ? "autoreconf -fi && " : "");
    AUTO_FREE char *template = tree_text(tree, folder, "Makefile.in");
    add_make_check(project, automake ? "check" : test_target(span_of(template)));
    return true;
}

bool detect_make(const struct tree *tree, struct project *project)
{
    static const char *const names[] = {"GNUmakefile", "makefile", "Makefile", NULL};
    AUTO_FREE char *text =
        tree_text(tree, project->folder, tree_first(tree, project->folder, names));
    strlist_add(&project->tools, "make");
    if (default_goal_builds(span_of(text)))
        project->build = xstrdup("make");
    add_make_check(project, test_target(span_of(text)));
    return project->build != NULL || project->check_count > 0;
}
