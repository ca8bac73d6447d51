#include "guest/plan/files/version.h"
#include "tests/unit/guest/plan/planned.h"

#define PIP "python3 -m pip install --user --break-system-packages --no-compile"
#define PYTEST "python3 -m pytest --continue-on-collection-errors"
#define NPM_TEST "{\"scripts\": {\"test\": \"mocha\"}}"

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
    assert_plan_has(FILES("pyproject.toml",
                          "[project]\n[tool.pytest.ini_options]\npython_files = 'tests_*.py'"),
                    "test: " PYTEST);
    assert_plan(FILES("sum.py", "", "tests/test_sum.py", ""),
                "setup: python3 -c 'import pytest' 2>/dev/null || " PIP " pytest\ntest: " PYTEST
                "\n");
    assert_plan_has(
        FILES("pyproject.toml",
              "[project]\nrequires-python = \">=3.9\"\n[project.optional-dependencies]\n"
              "docs = []\ntesting = [\n  \"pytest\",\n]\n[dependency-groups]\ndev = []\n",
              "requirements-dev.txt", "", "a_test.py", ""),
        PIP " -r requirements-dev.txt && " PIP " -e '.[testing]' --group dev && ");
    assert_plan_has(FILES("setup.py", "", "tests.py", "", ".python-version", "3.12\n"),
                    PYTEST " tests.py\n");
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
        "lint: npm run lint\n");
    assert_plan(
        FILES("package.json", "{\"scripts\": {\"test\": \"echo Error: no test specified\"}}"),
        "setup: npm install --no-audit --no-fund\n");
    assert_plan_has(FILES("package.json", "{\"packageManager\": \"pnpm@9.1.0+sha512.ab\"}",
                          "pnpm-lock.yaml", ""),
                    " pnpm@9.1.0\nsetup: pnpm install --frozen-lockfile\n");
    assert_plan_has(FILES("package.json", "{\"packageManager\": \"pnpm@$(ls)\"}"),
                    " pnpm\nsetup: pnpm install\n");
    assert_plan_has(FILES("package.json", "{}", "pnpm-lock.yaml", "lockfileVersion: '6.0'\n"),
                    " pnpm@8\n");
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
    assert_plan(FILES("Cargo.toml", "[workspace]\n[workspace.package]\nrust-version = '1.90'\n",
                      "a/Cargo.toml", ""),
                "setup: cargo fetch\nbuild: cargo test --offline --workspace --no-run\n"
                "test: cargo test --offline --workspace --no-fail-fast\n");
    assert_plan_has(FILES("go.work", "go 1.30\n", "a/go.mod", ""),
                    "test: go test -json $(go list -m -f '{{.Path}}/...')\n");
    assert_plan_has(FILES("pom.xml", "", "core/pom.xml", ""), "test: mvn --batch-mode --offline");
}

TEST(subfolders)
{
    assert_plan(FILES("my app/package.json", NPM_TEST, "server/go.mod", "", "server/sub/Makefile",
                      "test:\n", "examples/x/Cargo.toml", "", "tools/package.json", "{}"),
                "setup: (cd './my app/' && npm install --no-audit --no-fund)\n(cd ./server/ && "
                "go mod download)\n"
                "build: cd ./server/ && { go test -exec true ./... || "
                "go test -exec true -vet=off ./...; }\n"
                "my app/test: cd './my app/' && npm test\nserver/test: cd ./server/ && go test "
                "-json ./...\n");
    assert_plan(
        FILES("Makefile", "test:\n", "src/Makefile", "test:\n", "web/package.json", NPM_TEST),
        "test: make test\n");
    assert_plan_has(FILES("package.json", NPM_TEST, "go.mod", ""),
                    "test: npm test\ntest (Go): go test");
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

TEST(a_c_build_downloads_during_setup)
{
    assert_plan_has(
        FILES("CMakeLists.txt", "project(x)", "tests/CMakeLists.txt", " FetchContent_Declare(\n"),
        "setup: cmake -S . -B _glovebox -DFETCHCONTENT_UPDATES_DISCONNECTED=ON");
    assert_plan_has(FILES("meson.build", "project('x')", "subprojects/a.wrap", ""),
                    "setup: meson subprojects download");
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
    assert_plan_has(FILES("pyproject.toml", "[project]\n[tool.tox]\n"), ".py tox ");
    assert_plan_has(FILES("Pipfile", ""), ".py pipenv ");
    assert_plan_has(FILES("requirements.txt", "", "manage.py", "import django", "a/tests.py", ""),
                    "test: python3 manage.py test");
    assert_plan_has(FILES("requirements.txt", "", "manage.py", "import django", "a/test_a.py", "",
                          "pytest.ini", ""),
                    "test: " PYTEST);
}

#define UNIT "'checks_given': true, 'checks': [{'name': 'unit', 'command': './t'}]"

TEST(what_a_compiled_project_leaves_out)
{
    assert_plan_has(FILES("go.mod", "go 1.20 // why\n", "tool/go.mod", ""),
                    "keep go >=1.20 in go.mod");
    assert_plan_has(FILES("go.mod", "", "tool/go.mod", ""), "further projects in `tool/`");
    assert_plan_has(FILES("Cargo.toml", "[ workspace ]\ndefault-members = [\"a\"]\n"),
                    "test: cargo test --offline --no-fail-fast\n");
}

TEST(each_step_is_detected_only_where_the_config_is_silent)
{
    const char *const *files =
        FILES("package.json", "{\"scripts\": {\"test\": \"a\", \"build\": \"b\"}}");
    assert_plan_for("{'build': '', " UNIT "}", files,
                    "setup: npm install --no-audit --no-fund\nunit: ./t\n");
    assert_plan_for("{'setup': './s', 'services': './db'}", files,
                    "setup: ./s\nbuild: npm run build\nservices: ./db\ntest: npm test\n");
}

TEST(a_missing_tool_stops_only_its_own_project)
{
    const char *const *files = FILES("package.json", NPM_TEST, "go.mod", "");
    missing_program = "go";
    assert_plan(files, "setup: npm install --no-audit --no-fund\ntest: npm test\n"
                       "test (Go): (cannot) go test -json ./...\n");
    assert_online_plan_has(files, "fetch go ");
    missing_program = "";
}

TEST(given_checks_get_the_dependencies_of_a_subfolder)
{
    assert_plan_for("{" UNIT "}", FILES("api/go.mod", "", "c/Makefile", "all:\ntest:\n"),
                    "setup: cd ./api/ && go mod download\nunit: ./t\n");
}

TEST(toml_is_parsed_in_any_of_its_forms)
{
    assert_plan_has(FILES("pyproject.toml",
                          "\xEF\xBB\xBF[project]\r\noptional-dependencies.test = [\"a\"]\r\n"),
                    " -e '.[test]'");
    assert_plan_has(FILES("pyproject.toml", "project = {optional-dependencies = {tests = []}}"),
                    " -e '.[tests]'");
    assert_plan_has(FILES("Cargo.toml", "\n[package"), "`Cargo.toml` is not valid TOML: line 2");
}

TEST(a_toolchain_is_fetched_unless_the_images_fits)
{
    assert_online_plan_has(FILES("package.json", NPM_TEST, ".nvmrc", "v22.1\r\n"),
                           "\"range\":\"22.1.*\"");
    assert_online_plan_has(FILES("package.json", NPM_TEST, ".nvmrc", "20"),
                           "keep node 20 in .nvmrc");
    assert_online_plan_has(FILES("package.json", NPM_TEST), "env PATH=/work/tools/node/bin:/bin\n");
    assert_online_plan_has(FILES("package.json", NPM_TEST, ".tool-versions", "nodejs 24.1.0 # lts"),
                           "fetch node 24.1.0 in .tool-versions");
    assert_online_plan_has(FILES("setup.py", "", "mise.toml", "[tools]\npython = '3.11'"),
                           "fetch python 3.11 in mise.toml");
    assert_online_plan_has(FILES("setup.py", ""), "keep python ");
    assert_online_plan_has(FILES("Cargo.toml", "package.rust-version = '1.70'"),
                           "fetch rust >=1.70");
    assert_online_plan_has(FILES("pom.xml", "<java.version>25</java.version>"), "fetch java >=25");
    assert_online_plan_has(FILES("pom.xml", "", ".java-version", "temurin-17"),
                           "\"range\":\"17.*\"");
    assert_plan_for_has("{'conda': true, 'prefer_image': true}", FILES("Cargo.toml", ""),
                        "keep rust");
    assert_plan_for_has("{'conda': true, 'tools': {'node': '24'}}",
                        FILES("package.json", NPM_TEST, ".nvmrc", "20"),
                        "fetch node 24 in the config");
    assert_plan_has(FILES("package.json", NPM_TEST, ".nvmrc", "24"),
                    "`.nvmrc` asks for node `24`, but the image has 20.19.2");
}

TEST(with_no_pin_a_release_is_current)
{
    assert_online_plan_has(FILES("go.mod", "go 1.20\n"), "fetch go >=1.20");
    assert_online_plan_has(FILES("go.mod", "", ".go-version", "1.x"), "fetch go 1.x");
    assert_online_plan_has(FILES("go.mod", "", ".go-version", "1.24"), "keep go 1.24");
    assert_online_plan_has(FILES("package.json", NPM_TEST, ".nvmrc", "lts/jod"),
                           "\"range\":\"22.*\"");
    assert_online_plan_has(FILES("pyproject.toml", "project.requires-python = '>=3.8,<3.13'"),
                           "\"range\":\">=3.8,<3.13\"}");
}

TEST(an_exact_version_is_never_replaced)
{
    const char *const *go = FILES("go.mod", "go 1.20\n");
    assert_plan_for_has("{'tools': {'go': '1.21'}, 'exact': ['go']}", go, "test: (cannot) go");
    assert_plan_for_has("{'tools': {'os': 'x'}, 'exact': ['os']}", go, "test: (cannot) go");
    assert_plan_for_has("{'tools': {'go': '1.21'}}", go, "test: go");
    assert_plan_for_has("{'tools': {'go': '1.24'}, 'exact': ['go']}", go, "test: go");
    assert_plan_for_has("{'conda': true, 'tools': {'go': 'tip'}, 'exact': ['go']}", go,
                        "test: (cannot) go");
    assert_plan_for_has("{'conda': true, 'tools': {'golang': '1.21'}, 'exact': ['golang']}", go,
                        "\"exact\":true");
    assert_plan_for_has("{'conda': true, 'tools': {'go': '1.21'}}", go, "env GOTOOLCHAIN=local");
    assert_plan_for_has("{'tools': {'go': '1.24'}}", go, "env GOTOOLCHAIN=local");
}

TEST(ranges_are_written_for_conda)
{
    static const char *const cases[][2] = {
        {"20.x", "20.*"},        {"^18.2 || >=22", ">=18.2,18.*|>=22"}, {"~=3.9", ">=3.9,3.*"},
        {"18 - 20", ">=18,<21"}, {">3.8, !=3.9.1", ">=3.9,!=3.9.1.*"},  {"*", ">=0"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *spec = version_for_conda(span_of(cases[i][0]));
        assert_string_equal(spec, cases[i][1]);
    }
    assert_null(version_for_conda(span_of("lts/iron")));
    assert_null(version_for_conda(span_of("20'; ls")));
}

TEST(the_config_gets_what_its_commands_and_tools_name)
{
    const char *const *none = FILES("README", "");
    assert_plan_for_has("{'registries': true, 'setup': 'cd a && poetry install'}", none,
                        "fetch poetry");
    assert_plan_for_has("{'setup': 'pip install six'}", none, "env PIP_BREAK_SYSTEM_PACKAGES=1");
    assert_plan_for("{'conda': true, 'tools': {'redis': ''}, 'services': './seed'}", none,
                    "services: sh /work/tools/start-redis.sh 6379\n./seed\n");
    assert_plan_for_has("{'conda': true, 'packages': ['libpq']}", none, "\"packages\":[\"libpq\"]");
    assert_plan_for_has("{'tools': {'cobol': '85'}}", none, "`tools` names `cobol`");
    assert_online_plan_has(FILES("requirements.txt", "mysqlclient==2"), "mariadb-connector-c");
}

TEST(scripts_that_repair_or_need_a_browser_are_left_out)
{
    assert_plan(
        FILES("package.json",
              "{\"scripts\": {\"test\": \"npm run unit && npm run b\", \"unit\": \"tap\","
              "\"b\": \"playwright test\", \"lint\": \"npm run l\", \"l\": \"eslint --fix .\"}}"),
        "setup: npm install --no-audit --no-fund\ntest: npm run unit\n");
    assert_plan_has(FILES("package.json", NPM_TEST), "env CYPRESS_INSTALL_BINARY=0");
}

TEST(an_unsupported_language_is_named)
{
    assert_plan_has(FILES("mix.exs", ""), "a project in Elixir, which is not supported");
}

TEST(a_go_projects_test_script_picks_the_packages_if_it_does_nothing_else)
{
    assert_plan_has(FILES("go.mod", "", "scripts/test.sh",
                          "#!/bin/sh\nset -e\ngo test $(go list ./... | grep -v old)\n"
                          "# Alone.\ngo test -tags slow -run Zip .\n"),
                    "test: go test -json $(go list ./... | grep -v old) && "
                    "go test -json -tags slow -run Zip .\n");
    const char *const others[] = {"go test ./... || true",
                                  "go test ./... | tee log",
                                  "go test $TAGS ./...",
                                  "go test ./pkg",
                                  "go test -run A ./...",
                                  "go test ./... -update",
                                  "docker start db\ngo test -tags db ./...",
                                  "go test -tags a ./...\ngit push",
                                  ""};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_plan_has(FILES("go.mod", "", "script/test", others[i]),
                        "test: go test -json ./...\n");
}

static bool build_only_fills_cache(const char *request, const char *const *files)
{
    AUTO_JSON plan = plan_json(request, files);
    const json_t *build = json_array_get(json_at(plan, "steps"), 1);
    assert_true(json_is_at(build, "name", "build"));
    return json_true_at(build, "fills_cache");
}

TEST(a_check_can_do_without_build_only_if_that_is_all_ours_and_all_go)
{
    assert_true(build_only_fills_cache(OFFLINE, FILES("a/go.mod", "", "b/go.mod", "")));
    assert_false(build_only_fills_cache(OFFLINE, FILES("a/go.mod", "", "b/Cargo.toml", "")));
    assert_false(build_only_fills_cache(
        "{'registries': true, 'build': 'make; go test -exec true -vet=off'}", FILES("go.mod", "")));
    assert_false(build_only_fills_cache(
        OFFLINE, FILES("go.mod", "", ".github/workflows/ci.yml",
                       "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n"
                       "    steps: [run: make build, run: go test ./...]\n")));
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
        cmocka_unit_test(subfolders),
        cmocka_unit_test(version_ranges),
        cmocka_unit_test(a_test_program_is_run_and_not_only_built),
        cmocka_unit_test(makefiles_of_other_kinds),
        cmocka_unit_test(a_c_build_downloads_during_setup),
        cmocka_unit_test(only_plain_cmake_tests_are_turned_on),
        cmocka_unit_test(a_check_that_would_run_nothing_is_not_made),
        cmocka_unit_test(a_placeholder_does_not_turn_a_workspace_red),
        cmocka_unit_test(a_linter_or_a_script_does_not_hide_the_tests),
        cmocka_unit_test(python_projects_of_other_tools),
        cmocka_unit_test(what_a_compiled_project_leaves_out),
        cmocka_unit_test(each_step_is_detected_only_where_the_config_is_silent),
        cmocka_unit_test(a_missing_tool_stops_only_its_own_project),
        cmocka_unit_test(given_checks_get_the_dependencies_of_a_subfolder),
        cmocka_unit_test(toml_is_parsed_in_any_of_its_forms),
        cmocka_unit_test(a_toolchain_is_fetched_unless_the_images_fits),
        cmocka_unit_test(with_no_pin_a_release_is_current),
        cmocka_unit_test(an_exact_version_is_never_replaced),
        cmocka_unit_test(ranges_are_written_for_conda),
        cmocka_unit_test(the_config_gets_what_its_commands_and_tools_name),
        cmocka_unit_test(scripts_that_repair_or_need_a_browser_are_left_out),
        cmocka_unit_test(an_unsupported_language_is_named),
        cmocka_unit_test(a_go_projects_test_script_picks_the_packages_if_it_does_nothing_else),
        cmocka_unit_test(a_check_can_do_without_build_only_if_that_is_all_ours_and_all_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
