#include <string.h>

#include "app/review/checks/new_tests.h"
#include "app/review/plan/version.h"
#include "tests/unit/unit.h"

/* Paths and contents, taking turns. */
#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PIP "python3 -m pip install --user --break-system-packages --no-compile"
#define PYTEST "python3 -m pytest --continue-on-collection-errors"
#define NPM_TEST "{\"scripts\": {\"test\": \"mocha\"}}"

static bool read_file(void *context, const char *path, struct buf *out)
{
    const char *const *files = *(const char *const **)context;
    while (strcmp(files[0], path) != 0)
        files += 2;
    buf_add_str(out, files[1]);
    return true;
}

static void describe_findings(const struct detection *found, struct buf *out)
{
    for (size_t i = 0; i < found->count; i++) {
        for (size_t p = 0; p < found->projects[i].pin_count; p++) {
            const struct pin *pin = &found->projects[i].pins[p];
            buf_addf(out, "pin: %s %s in %s\n", pin->tool, pin->range, pin->source);
        }
    }
    for (size_t i = 0; i < found->passed_over.len; i++)
        buf_addf(out, "passed over: %s\n", found->passed_over.items[i]);
}

/* The plan as lines of "name: command". */
static char *plan_of(const char *config_text, const char *missing_tool, const char *const *files)
{
    AUTO(config) config = config_new();
    struct error err = {0};
    assert_ok(config_apply(config, "config", span_of(config_text), &err));
    AUTO_STRLIST paths = {0};
    AUTO_STRLIST missing = {0};
    for (size_t i = 0; files[i] != NULL; i += 2)
        strlist_add(&paths, files[i]);
    strlist_add(&missing, missing_tool);

    AUTO_DETECTION found = {0};
    struct plan plan = {0};
    detect(&(struct tree){&paths, read_file, &files}, config->checks_given, &found);
    plan_compose(config, &found, &missing, &plan);
    AUTO_BUF text = BUF_INIT(MIB);
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (plan.steps[step] != NULL)
            buf_addf(&text, "%s: %s\n", step_name(step), plan.steps[step]);
    }
    for (size_t i = 0; i < plan.check_count; i++) {
        const struct planned_check *check = &plan.checks[i];
        buf_addf(&text, "%s: %s%s\n", check->name, check->missing_tool ? "(cannot) " : "",
                 check->command);
    }
    describe_findings(&found, &text);
    plan_release(&plan);
    return buf_take(&text);
}

static void assert_plan(const char *const *files, const char *expected)
{
    AUTO_FREE char *plan = plan_of("", "", files);
    assert_string_equal(plan, expected);
}

static void assert_plan_has(const char *const *files, const char *part)
{
    AUTO_FREE char *plan = plan_of("", "", files);
    if (strstr(plan, part) == NULL)
        fail_msg("no \"%s\" in:\n%s", part, plan);
}

TEST(nothing_is_made_up)
{
    assert_plan(FILES("README.md", "", "main.c", ""), "");
    assert_plan(FILES("package.json", "{not json", "pyproject.toml", "[tool.ruff]\n"), "");
    assert_plan(FILES("Makefile", "# test: soon\ntest := 1\nhelp:\n\techo test: x\n"), "");
}

TEST(make)
{
    assert_plan(FILES("Makefile", ".PHONY: test\r\ntest: sum\r\n\t./sum\r\n"), "test: make test\n");
    assert_plan(FILES("Makefile", "CC := cc\n%.o: %.c\nall: sum\nlint check:: all\n"),
                "build: make\ntest: make check\n");
    assert_plan(FILES("GNUmakefile", "\xEF\xBB\xBF"
                                     "all: sum test\ntest:\n"),
                "test: make test\n");
    assert_plan(FILES("Makefile", "sum: sum.c\n"), "build: make\n");
}

TEST(other_c_builds_win_over_make_if_they_have_tests)
{
    assert_plan_has(FILES("Makefile", "test:\n", "CMakeLists.txt",
                          "project(x)\noption(X_BUILD_TESTS \"\" OFF)\noption(X_NO_TESTS \"\" "
                          "OFF)\nenable_testing()\n"),
                    "build: cmake -S . -B _glovebox -DX_BUILD_TESTS=ON && cmake --build");
    assert_plan(FILES("Makefile", "test:\n", "CMakeLists.txt", "project(x)"), "test: make test\n");
    assert_plan_has(
        FILES("meson.build", "project('x', 'c')\nsubdir('tests')", "tests/meson.build", ""),
        "test: meson test");
    assert_plan_has(FILES("configure.ac", "", "Makefile.am", ""),
                    "autoreconf -fi && ./configure; } && make");
    assert_plan_has(FILES("configure", "", "Makefile.in", "check: all\n"), "{ ./configure; }");
}

TEST(python)
{
    assert_plan(FILES("sum.py", "", "tests/test_sum.py", ""),
                "setup: command -v pytest >/dev/null || " PIP " pytest\ntest: " PYTEST "\n");
    assert_plan_has(
        FILES("pyproject.toml",
              "[project]\nrequires-python = \">=3.9\"\n[project.optional-dependencies]\n"
              "docs = []\ntesting = [\n  \"pytest\",\n]\n[dependency-groups]\ndev = []\n",
              "requirements-dev.txt", "", "a_test.py", ""),
        PIP " -r requirements-dev.txt && " PIP " -e '.[testing]' --group dev && ");
    assert_plan_has(FILES("setup.py", "", "tests.py", "", ".python-version", "3.12\n"),
                    PYTEST " tests.py\npin: python3 3.12 in .python-version\n");
    assert_plan_has(FILES("pyproject.toml", "", "uv.lock", "", "test_a.py", ""),
                    "uv sync --frozen");
    assert_plan(FILES("Makefile", "test:\n", "test_a.py", ""), "test: make test\n");
    assert_plan_has(FILES("Makefile", "test:\n", "setup.py", "", "test_a.py", ""), "test: " PYTEST);
}

TEST(node)
{
    assert_plan(
        FILES("package.json",
              "\xEF\xBB\xBF{\"scripts\": {\"test\": \"a\", \"lint\": \"b\", \"build\": \"c\"},"
              "\"engines\": {\"node\": \">=22\"}}",
              "package-lock.json", "", ".nvmrc", "v22.1.0\r\n"),
        "setup: npm ci --no-audit --no-fund\nbuild: npm run build\ntest: npm test\n"
        "lint: npm run lint\npin: node v22.1.0 in .nvmrc\npin: node >=22 in package.json\n");
    assert_plan(
        FILES("package.json", "{\"scripts\": {\"test\": \"echo Error: no test specified\"}}"),
        "setup: npm install --no-audit --no-fund\n");
    assert_plan_has(FILES("package.json", "{\"packageManager\": \"pnpm@9.1.0+sha512.ab\"}",
                          "pnpm-lock.yaml", ""),
                    " pnpm@9.1.0 && pnpm install --frozen-lockfile\n");
    assert_plan_has(FILES("package.json", "{\"packageManager\": \"pnpm@$(ls)\"}"),
                    " pnpm && pnpm install\n");
    assert_plan_has(FILES("package.json", "{}", "pnpm-lock.yaml", ""),
                    " pnpm@$(case $(head -n1 pnpm-lock.yaml) in ");
    assert_plan_has(FILES("package.json", NPM_TEST, "yarn.lock", ""),
                    "yarn install --frozen-lockfile\ntest: yarn test");
    assert_plan_has(FILES("package.json", NPM_TEST, "yarn.lock", "", ".yarnrc.yml", ""),
                    "yarn install --immutable");
}

TEST(a_workspace_is_one_project)
{
    assert_plan(FILES("package.json", "{\"workspaces\": [\"packages/*\"]}",
                      "packages/a/package.json", NPM_TEST),
                "setup: npm install --no-audit --no-fund\n"
                "test: npm run --workspaces --if-present test\n");
    assert_plan(
        FILES("Cargo.toml", "[workspace]\n[workspace.package]\nrust-version = '1.90'\n",
              "a/Cargo.toml", ""),
        "setup: cargo fetch\nbuild: cargo test --offline --workspace --no-run\n"
        "test: cargo test --offline --workspace --no-fail-fast\npin: rustc >=1.90 in Cargo.toml\n");
    assert_plan_has(
        FILES("go.work", "go 1.30\n", "a/go.mod", ""),
        "test: go test -json $(go list -m -f '{{.Path}}/...')\npin: go >=1.30 in go.work\n");
    assert_plan_has(FILES("pom.xml", "", "core/pom.xml", ""), "test: mvn --batch-mode --offline");
}

TEST(what_a_compiled_project_leaves_out)
{
    assert_plan_has(FILES("go.mod", "go 1.30 // why\n", "tool/go.mod", ""),
                    "pin: go >=1.30 in go.mod\npassed over: tool/\n");
    assert_plan_has(FILES("Cargo.toml", "[workspace]\ndefault-members = [\"a\"]\n"),
                    "test: cargo test --offline --no-fail-fast\n");
}

TEST(subfolders)
{
    assert_plan(FILES("my app/package.json", NPM_TEST, "server/go.mod", "", "server/sub/Makefile",
                      "test:\n", "examples/x/Cargo.toml", "", "tools/package.json", "{}"),
                "setup: (cd './my app/' && npm install --no-audit --no-fund) &&\n(cd ./server/ && "
                "go mod download)\n"
                "build: cd ./server/ && { go test -exec true ./... || "
                "go test -exec true -vet=off ./...; }\n"
                "my app/test: cd './my app/' && npm test\nserver/test: cd ./server/ && go test "
                "-json ./...\n");
    assert_plan(
        FILES("Makefile", "test:\n", "src/Makefile", "test:\n", "web/package.json", NPM_TEST),
        "test: make test\npassed over: web/\n");
    assert_plan_has(FILES("package.json", NPM_TEST, "go.mod", ""),
                    "test: npm test\ntest (Go): go test");
}

TEST(each_step_is_detected_only_where_the_config_is_silent)
{
    const char *const *files =
        FILES("package.json", "{\"scripts\": {\"test\": \"a\", \"build\": \"b\"}}");
    AUTO_FREE char *checks = plan_of("checks: {unit: ./t}\nbuild: ''", "", files);
    assert_string_equal(checks, "setup: npm install --no-audit --no-fund\nunit: ./t\n");
    AUTO_FREE char *setup = plan_of("setup: ./s\nservices: ./db", "", files);
    assert_string_equal(setup,
                        "setup: ./s\nbuild: npm run build\nservices: ./db\ntest: npm test\n");
}

TEST(a_missing_tool_stops_only_its_own_project)
{
    AUTO_FREE char *plan = plan_of("", "go", FILES("package.json", NPM_TEST, "go.mod", ""));
    assert_string_equal(plan, "setup: npm install --no-audit --no-fund\ntest: npm test\n"
                              "test (Go): (cannot) go test -json ./...\n");
}

TEST(version_ranges)
{
    static const char *const inside[] = {"20",       "v20.19",        "20.x",  "*",
                                         ">=18",     ">= 18.0.0 <21", "^20.1", "~20.19.0",
                                         "16 || 20", "18 - 20",       "<=20",  ">=3.8, !=20.18.*",
                                         "~=20.1",   "lts/iron",      "stable"};
    static const char *const outside[] = {"22",          "20.19.1",  ">20",     "<20",
                                          "^18 || >=22", "~20.1",    "14 - 18", ">=18,<20.19",
                                          "!=20.*",      "~=20.1.0", "^20.20"};
    struct span version = version_find(span_of("go1 node v20.19.2 linux"));
    assert_true(span_is(version, "20.19.2"));
    for (size_t i = 0; i < ARRAY_LEN(inside); i++) {
        if (version_is_outside(version, span_of(inside[i])))
            fail_msg("outside %s", inside[i]);
    }
    for (size_t i = 0; i < ARRAY_LEN(outside); i++) {
        if (!version_is_outside(version, span_of(outside[i])))
            fail_msg("inside %s", outside[i]);
    }
    assert_false(version_is_outside(span_of(NULL), span_of("22")));
}

TEST(test_files_are_known_by_name)
{
    static const char *const tests[] = {
        "tests/a.c",        "a/test_b.py",      "b_test.go",
        "c.spec.ts",        "test.sh",          "src/test/java/A.java",
        "d/__tests__/e.js", "tests/data/in.md", "run-tests.sh"};
    static const char *const others[] = {"src/latest.c",
                                         "contest/a.c",
                                         "tests/README.md",
                                         "attest.go",
                                         ".github/workflows/test.yml",
                                         "requirements-test.txt",
                                         "tsconfig.test.json",
                                         "spec/format.md"};
    for (size_t i = 0; i < ARRAY_LEN(tests); i++)
        assert_true(path_is_test(tests[i]));
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_false(path_is_test(others[i]));
}

TEST(a_test_program_is_run_and_not_only_built)
{
    assert_plan(FILES("Makefile", "test: a.c\n\t$(CC) -o $@ \\\r\n\t a.c\n"),
                "test: make test && ./test\n");
    assert_plan(FILES("Makefile", "test: test.o a.o\n"), "test: make test && ./test\n");
    assert_plan(FILES("Makefile", "test: test.c\ncheck: test\n\t./test\n"), "test: make check\n");
    assert_plan(FILES("Makefile", "test: test.c\n\tcc -o test test.c\n\t./test\n"),
                "test: make test\n");
    assert_plan(FILES("Makefile", "test:\n\tcc -o test test.c && ./test\n"), "test: make test\n");
}

TEST(makefiles_of_other_kinds)
{
    assert_plan(
        FILES("Makefile", "all: a ## build, then test\ninclude mk/t.mk\n", "mk/t.mk", "a\ttest:\n"),
        "build: make\ntest: make test\n");
    assert_plan(FILES("Makefile", ".DEFAULT_GOAL := run\nall: a\nrun: all\n"), "");
    assert_plan(FILES("Makefile", "define HELP\ntest: runs them\nendef\nA = b \\\n c:d\nhelp:\n"),
                "");
    assert_plan(FILES("Makefile", "$(info note: this)\nimage:\n\tdocker build .\ntest: A = 1\n"),
                "");
}

TEST(only_plain_cmake_tests_are_turned_on)
{
    assert_plan_has(
        FILES("CMakeLists.txt", "PROJECT (fmt C)\r\noption(FMT_TEST\t\"\")\noption(FMT_CUDA_TEST)\n"
                                "option(ENABLE_VALGRIND_TESTS)\noption(NO_BUILD_TESTS)\n"
                                "option(ENABLE_FMT_UNIT_TESTS)\ninclude( CTest )\n"),
        "-B _glovebox -DFMT_TEST=ON -DENABLE_FMT_UNIT_TESTS=ON && cmake --build _glovebox "
        "-j\"$(nproc)\"\ntest: ctest");
}

TEST(a_check_that_would_run_nothing_is_not_made)
{
    assert_plan(FILES("meson.build", "project('latest')"),
                "build: meson setup _glovebox && meson compile -C _glovebox\n");
    assert_plan_has(FILES("meson.build", "project('a')", "src/meson.build", "  test('a', a)"),
                    "test: meson");
    assert_plan(FILES("package.json", "{\"workspaces\": [\"a\"]}", "a/package.json", "{}",
                      "examples/package.json", NPM_TEST),
                "setup: npm install --no-audit --no-fund\n");
}

TEST(a_placeholder_does_not_turn_a_workspace_red)
{
    assert_plan_has(
        FILES("package.json",
              "{\"workspaces\": {\"packages\": [\"./p/*/\", \"!p/c\"]}, \"a\": 1, \"a\": 2}",
              "p/it's a/package.json", NPM_TEST, "p/c/package.json", NPM_TEST, "p/b/package.json",
              "{\"scripts\": {\"test\": \"echo Error: no test specified && exit 1\"}}"),
        "test: npm run test --if-present '--workspace=./p/it'\\''s a'\n");
}

TEST(a_linter_or_a_script_does_not_hide_the_tests)
{
    const char *lint = "{\"scripts\": {\"lint\": \"prettier\"}}";
    assert_plan_has(FILES("package.json", lint, "Makefile", "test:\n"), "test: make test");
    assert_plan_has(FILES("package.json", lint, "api/package.json", NPM_TEST), "api/test: ");
    assert_plan_has(
        FILES("requirements.txt", "", "tools/test_gen.py", "", "a.c", "", "Makefile", "test:\n"),
        "test (Make): make test");
}

TEST(given_checks_get_the_dependencies_of_a_subfolder)
{
    AUTO_FREE char *plan =
        plan_of("checks: {unit: ./t}", "", FILES("api/go.mod", "", "c/Makefile", "all:\ntest:\n"));
    assert_string_equal(plan, "setup: cd ./api/ && go mod download\nunit: ./t\n");
}

TEST(python_projects_of_other_tools)
{
    const char *poetry =
        "[tool.poetry]\r\nname = 'My-App'\r\n[build-system]\r\nrequires = ['poetry-core']";
    assert_plan_has(FILES("pyproject.toml", poetry, "src/my_app/a.py", ""),
                    " poetry /work/requirements.txt && " PIP " -e . -r /work/requirements.txt");
    assert_plan_has(FILES("pyproject.toml", poetry, "main.py", ""),
                    PIP " -r /work/requirements.txt");
    assert_plan_has(FILES("pyproject.toml", "[project]\n[tool.hatch.envs.test]\n"), ".py hatch ");
    assert_plan_has(FILES("setup.py", "", "tox.ini", "[testenv]\ndeps = six"), ".py tox ");
    assert_plan_has(FILES("Pipfile", ""), ".py pipenv ");
    assert_plan_has(FILES("requirements.txt", "", "manage.py", "import django", "a/tests.py", ""),
                    "test: python3 manage.py test");
    assert_plan_has(FILES("requirements.txt", "", "manage.py", "import django", "a/test_a.py", "",
                          "pytest.ini", ""),
                    "test: " PYTEST);
}

TEST(new_tests_run_under_the_checks_that_test)
{
    struct planned_check checks[] = {{(char[]){"lint"}, (char[]){"ruff tests"}, NULL},
                                     {(char[]){"ci"}, (char[]){"./ci.sh"}, NULL},
                                     {(char[]){"eslint-plugin/test"}, (char[]){"./t"}, NULL}};
    struct plan plan = {.checks = checks, .check_count = 2};
    assert_false(new_tests_suits(&plan, &checks[0]));
    assert_true(new_tests_suits(&plan, &checks[1]));
    plan.check_count = 3;
    assert_false(new_tests_suits(&plan, &checks[1]));
    assert_true(new_tests_suits(&plan, &checks[2]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_made_up),
        cmocka_unit_test(make),
        cmocka_unit_test(other_c_builds_win_over_make_if_they_have_tests),
        cmocka_unit_test(python),
        cmocka_unit_test(node),
        cmocka_unit_test(a_workspace_is_one_project),
        cmocka_unit_test(what_a_compiled_project_leaves_out),
        cmocka_unit_test(subfolders),
        cmocka_unit_test(each_step_is_detected_only_where_the_config_is_silent),
        cmocka_unit_test(a_missing_tool_stops_only_its_own_project),
        cmocka_unit_test(version_ranges),
        cmocka_unit_test(test_files_are_known_by_name),
        cmocka_unit_test(a_test_program_is_run_and_not_only_built),
        cmocka_unit_test(makefiles_of_other_kinds),
        cmocka_unit_test(only_plain_cmake_tests_are_turned_on),
        cmocka_unit_test(a_check_that_would_run_nothing_is_not_made),
        cmocka_unit_test(a_placeholder_does_not_turn_a_workspace_red),
        cmocka_unit_test(a_linter_or_a_script_does_not_hide_the_tests),
        cmocka_unit_test(given_checks_get_the_dependencies_of_a_subfolder),
        cmocka_unit_test(python_projects_of_other_tools),
        cmocka_unit_test(new_tests_run_under_the_checks_that_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
