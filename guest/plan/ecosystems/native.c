/* Meson, CMake and configure scripts. */
#include <string.h>

#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/ecosystems/make.h"

/* Inside the checkout, and unlikely to be the project's own. */
#define BUILD_DIR "_glovebox"
#define JOBS "-j\"$(nproc)\""
#define MAX_TEST_OPTIONS_BYTES 512
#define MAX_BUILD_FILES 20
#define MAX_CMAKE_FILES 40

/* Finds the next line that calls `function`, in any case, and gives its first argument. */
static bool take_call(struct span *text, const char *function, struct span *argument)
{
    for (struct span line; span_take_line(text, &line);) {
        struct span name = {0};
        if (!span_has_byte(line, '(') || !span_take_field(&line, '(', &name) ||
            !span_is_nocase(span_trim(name), function))
            continue;
        line = span_trim(line);
        size_t len = 0;
        while (len < line.len && strchr(" \t)", line.data[len]) == NULL)
            len++;
        *argument = span_head(line, len);
        return true;
    }
    return false;
}

static bool calls(const char *text, const char *function)
{
    struct span rest = span_of(text);
    struct span argument = {0};
    return take_call(&rest, function, &argument);
}

/* `meson test` passes where there are no tests, so one must be in sight. */
static bool meson_has_tests(const struct tree *tree, const char *folder)
{
    static const char *const foreign[] = {"subprojects", NULL};
    size_t read = 0;
    for (size_t i = 0; i < tree->files->len; i++) {
        struct span path = span_of(tree->files->items[i]);
        if (!span_skip(&path, folder) || strcmp(path_name(path.data), "meson.build") != 0 ||
            path_is_under(path.data, foreign))
            continue;
        if (path_is_test(path.data) || ++read > MAX_BUILD_FILES)
            return true;
        AUTO_FREE char *text = tree_text(tree, folder, path.data);
        if (calls(text, "test"))
            return true;
    }
    return false;
}

static bool detect_meson(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "meson.build");
    if (!calls(text, "project"))
        return false;
    strlist_add_all(&project->programs, "meson", "ninja", "cc", NULL);
    if (tree_find(tree, project->folder, "subprojects/*.wrap") != NULL)
        project->setup = xstrdup("meson subprojects download || true");
    project->build = xstrdup("meson setup " BUILD_DIR " && meson compile -C " BUILD_DIR);
    if (meson_has_tests(tree, project->folder))
        project_add_check(project, "test", "meson test -C " BUILD_DIR " --print-errorlogs");
    return true;
}

/* FOO_BUILD_TESTS or FOO_TEST, but not FOO_NO_TESTS, nor ENABLE_CUDA_TESTS, which
 * would need more than the image has. Only the project's name may be a strange word. */
static bool turns_tests_on(struct span option, struct span project)
{
    static const char *const plain[] = {"BUILD", "ENABLE", "WITH", "UNIT"};
    static const char *const tests[] = {"TEST", "TESTS", "TESTING", "BuildTests", "UNITTESTS"};
    AUTO_FREE char *name = span_dup(project);
    bool first = true;
    bool is_tests = false;
    for (struct span word; span_take_field(&option, '_', &word); first = false) {
        AUTO_FREE char *text = span_dup(word);
        bool is_plain = strcasestr(name, text) != NULL;
        is_tests = false;
        for (size_t i = 0; i < ARRAY_LEN(plain); i++)
            is_plain |= span_is_nocase(word, plain[i]);
        for (size_t i = 0; i < ARRAY_LEN(tests); i++)
            is_tests |= span_is_nocase(word, tests[i]);
        bool is_prefix = first && span_contains(option, "BUILD");
        bool denies = span_is(word, "NO") || span_is(word, "SKIP") || span_is(word, "DISABLE");
        if (denies || !(is_plain || is_tests || is_prefix))
            return false;
    }
    return is_tests;
}

/* Many projects build their tests only behind an option. */
static void add_test_options(struct span text, struct buf *options)
{
    struct span rest = text;
    struct span project = {0};
    take_call(&rest, "project", &project);
    for (struct span name; take_call(&text, "option", &name);) {
        if (text_is_name(name, "_") && turns_tests_on(name, project))
            buf_addf(options, " -D%.*s=ON", SPAN_ARG(name));
    }
}

static bool cmake_has_tests(const char *text)
{
    struct span rest = span_of(text);
    for (struct span module; take_call(&rest, "include", &module);) {
        if (span_is(module, "CTest"))
            return true;
    }
    return calls(text, "enable_testing");
}

static bool cmake_downloads(const struct tree *tree, const char *folder)
{
    size_t read = 0;
    for (size_t i = 0; i < tree->files->len && read < MAX_CMAKE_FILES; i++) {
        struct span path = span_of(tree->files->items[i]);
        if (!span_skip(&path, folder) ||
            !(span_ends(path, "CMakeLists.txt") || span_ends(path, ".cmake")))
            continue;
        read++;
        AUTO_FREE char *text = tree_text(tree, folder, path.data);
        if (calls(text, "FetchContent_Declare") || calls(text, "CPMAddPackage"))
            return true;
    }
    return false;
}

static bool detect_cmake(const struct tree *tree, struct project *project)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, "CMakeLists.txt");
    if (!calls(text, "project"))
        return false;
    AUTO_BUF options = BUF_INIT(MAX_TEST_OPTIONS_BYTES);
    add_test_options(span_of(text), &options);
    strlist_add_all(&project->programs, "cmake", "make", "cc", NULL);
    /* CMake downloads while it configures. Real faults show in the build. */
    if (cmake_downloads(tree, project->folder))
        project->setup = xasprintf("cmake -S . -B " BUILD_DIR
                                   "%s -DFETCHCONTENT_UPDATES_DISCONNECTED=ON || true",
                                   buf_str(&options));
    project->build = xasprintf("cmake -S . -B " BUILD_DIR "%s && cmake --build " BUILD_DIR " " JOBS,
                               buf_str(&options));
    if (cmake_has_tests(text))
        project_add_check(project, "test",
                          "ctest --test-dir " BUILD_DIR
                          " --output-on-failure --no-tests=error --output-junit ctest.xml");
    return true;
}

static bool detect_configure(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    bool automake = tree_has(tree, folder, "Makefile.am");
    /* A checkout's file times would make a committed script regenerate itself anyway. */
    bool generate = tree_has(tree, folder, "configure.ac") &&
                    (automake || !tree_has(tree, folder, "configure"));
    if (!automake && !tree_has(tree, folder, "Makefile.in"))
        return false;
    strlist_add_all(&project->programs, "make", "cc", generate ? "autoreconf" : NULL, NULL);
    /* The build runs again after an edit, which needs no new configuration. */
    project->build = xasprintf("[ -e config.status ] || { %s./configure; } && make " JOBS,
                               generate ? "autoreconf -fi && " : "");
    AUTO_FREE char *template = tree_text(tree, folder, "Makefile.in");
    /* Or Automake would stop at the first red folder, and keep the tests' output to itself. */
    if (automake)
        project_add_check(project, "test", "make -k check VERBOSE=1");
    else
        make_add_check(project, span_of(template));
    return true;
}

/* A workflow's own lines for these mostly choose among compilers that a guest does not have. */
static const struct command_rule generator_rules[] = {
    {"@(ctest|meson test|ninja test)?( *)", ROLE_TEST, "it is built from its own build files"},
    {"@(cmake|meson|ninja|autoreconf|?(*/)@(configure|autogen.sh))?( *)", ROLE_BUILD,
     "it is built from its own build files"},
    {0},
};

static const struct toolchain toolchains[] = {
    {"cmake", .programs = "cmake ctest", .package = "cmake", .series = 2},
    {"meson", .programs = "meson", .package = "meson", .series = 2},
    {"ninja", .programs = "ninja", .package = "ninja", .series = 2},
    {0},
};

const struct project_kind meson_ecosystem = {
    "Meson", {"meson.build"}, detect_meson, .fallback = true};
const struct project_kind cmake_ecosystem = {
    "CMake",
    {"CMakeLists.txt"},
    detect_cmake,
    .toolchains = toolchains,
    .rules = generator_rules,
    .fallback = true,
};
const struct project_kind autotools_ecosystem = {
    "Autotools", {"configure.ac", "configure"}, detect_configure, .fallback = true};
