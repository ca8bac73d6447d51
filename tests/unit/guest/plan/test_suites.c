/* No plan takes a part of a suite for the whole. */
#include "tests/unit/guest/plan/planned.h"

#define CI ".github/workflows/ci.yml"
#define JOB "on: pull_request\njobs:\n  test:\n"
#define RUN(command) CI, JOB "    steps:\n    - run: " command "\n"
#define THEN "\n    - run: "
#define PYTHON \
    "setup.py", "", "tests/a/test_1.py", "", "tests/b/test_2.py", "", "tests/b/test_3.py", ""
#define WITH_PYTEST "pip install pytest" THEN
#define ALL_OF_PYTEST "\ntest: python3 -m pytest --continue-on-collection-errors\n"
#define GO "go.mod", "", "a/a_test.go", "", "b/b_test.go", "", "b/c_test.go", ""
#define NODE "package.json", "{\"scripts\": {\"test\": \"a\", \"test:dts\": \"b\"}}"

TEST(a_selection_gives_way_to_the_manifests)
{
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest -k smoke")), ALL_OF_PYTEST);
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest tests/a")), ALL_OF_PYTEST);
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest tests/a/test_1.py::one")), ALL_OF_PYTEST);
    assert_plan_has(FILES(GO, RUN("go test ./a/...")), "\ntest: go test -json ./...\n");
    assert_plan_has(FILES(NODE, RUN("npm test -- --shard=1/4")), "\ntest: npm test\n");
    const char *const parts[] = {"pnpm --filter a test",  "pnpm -F a run test",
                                 "npm -w a test",         "npm test --workspace=a",
                                 "yarn workspace a test", "npx jest -t adds",
                                 "npx mocha --grep fast"};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        AUTO_FREE char *job = xasprintf(JOB "    steps:\n    - run: %s\n", parts[i]);
        assert_plan_has(FILES(NODE, CI, job), "\ntest: npm test\n");
    }
    assert_plan_has(FILES("pom.xml", "", RUN("mvn -pl core verify")), "--fail-at-end test\n");
    assert_plan_has(FILES(NODE, CI,
                          JOB "    strategy: {matrix: {suite: [a, b]}}\n    steps:\n"
                              "    - run: npm test ${{ matrix.suite }}\n"),
                    "\ntest: npm test\n");
}

TEST(the_workflows_own_choice_of_most_tests_holds)
{
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest -m 'not slow' --ignore tests/a")),
                    "\ntest: pytest -m 'not slow' --ignore tests/a\n");
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest tests/a" THEN "pytest tests/b")),
                    "\ntest: pytest tests/a\ntest (pytest): pytest tests/b\n");
    assert_plan_has(FILES(GO, RUN("go test ./a/..." THEN "go test ./b/...")),
                    "\ntest: go test -json ./a/...\ntest (go test): go test -json ./b/...\n");
    assert_plan_has(FILES("Cargo.toml", "", RUN("cargo test --profile release")),
                    "\ntest: cargo test --no-fail-fast --profile release\n");
}

TEST(a_lesser_suite_is_no_stand_in)
{
    assert_plan_has(
        FILES(NODE, RUN("npm test\n      env: {T: '${{ secrets.T }}'}" THEN "npm run test:dts")),
        "\ntest: npm test\n");
}

TEST(a_check_can_fail_and_goes_on_after_a_failure)
{
    assert_plan_has(FILES(NODE, RUN("npm test || true")), "\ntest: npm test\n");
    assert_plan_has(FILES(PYTHON, RUN(WITH_PYTEST "pytest -x -q")), "\ntest: pytest -q\n");
    assert_plan_has(FILES(GO, RUN("go test -failfast ./...")), "\ntest: go test -json ./...\n");
}

TEST(flags_that_turn_tests_on_are_kept)
{
    assert_plan_has(FILES("Cargo.toml", "", CI,
                          JOB "    env: {RUSTFLAGS: -D warnings --cfg more -Dunused}\n"
                              "    steps: [run: cargo test]\n"),
                    "env RUSTFLAGS=--cfg more\n");
}

#define CRATE "Cargo.toml", "[features]\nfast = []\nquiet = []\nquieter = []\n"
#define CARGO_TEST "\ntest: cargo test --no-fail-fast"

TEST(cargo_stands_in_for_its_plug_ins_with_their_features)
{
    assert_plan_has(FILES(CRATE, RUN("cargo install cargo-nextest --locked" THEN
                                     "A=b cargo nextest run --profile ci -F=fast --workspace")),
                    "\ntest: A=b cargo test --no-fail-fast -F fast --workspace\n");
    assert_plan_has(FILES(CRATE, RUN("cargo llvm-cov --all-features --output-path lcov.info")),
                    CARGO_TEST " --all-features\n");
    assert_plan_has(
        FILES(CRATE, RUN("cargo hack check --each-feature" THEN "cargo hack --each-feature test")),
        CARGO_TEST " --all-features\n");
    assert_plan_has(FILES(CRATE, RUN("cargo hack test --feature-powerset --skip quieter,other")),
                    CARGO_TEST " --features fast,quiet\n");
    assert_plan_has(FILES(CRATE, RUN("cargo nextest run -p one --features one/fast")),
                    "\ntest: cargo test --offline --workspace --no-fail-fast\n");
}

TEST(a_script_gets_the_build_that_the_job_made_last)
{
    assert_plan_has(FILES(CRATE, RUN("cargo test -F fast" THEN "cargo test" THEN "ci/test-help")),
                    ": { cargo test --no-run; } && ci/test-help\n");
}

TEST(a_fetched_go_leaves_the_tests_variables_alone)
{
    AUTO_JSON plan = plan_json(ONLINE, FILES(GO));
    assert_null(json_at(plan, "env.CGO_ENABLED"));
    assert_online_plan_has(FILES(GO), "\ngo env -w CC=gcc CXX=g++ CGO_ENABLED=1\n");
}

TEST(either_action_of_pnpm_gives_its_version)
{
    assert_online_plan_has(FILES(NODE, "pnpm-lock.yaml", "lockfileVersion: '9.0'", CI,
                                 JOB
                                 "    steps:\n    - {uses: pnpm/setup@v1, with: {version: 11}}" THEN
                                 "pnpm ci" THEN "pnpm test\n"),
                           "fetch pnpm 11 in " CI);
}

TEST(a_ruby_harness_for_another_language_is_named_and_not_run)
{
    const char *const *files = FILES(GO, "Gemfile", "", "test/test_a.rb", "");
    AUTO_FREE char *plan = plan_text(ONLINE, files, false);
    assert_null(strstr(plan, "bundle"));
    assert_online_plan_has(files, "The Ruby tests of `Gemfile` are not run");
    assert_online_plan_has(FILES(GO, "Gemfile", "", "test/test_a.rb", "", "lib/a.rb", ""),
                           "bundle exec ruby");
}

TEST(what_is_not_run_is_named)
{
    const char *const *files =
        FILES(NODE, "api/go.mod", "", RUN("npm test\n  more: {steps: [run: npm run test:dts]}"));
    assert_plan_has(files, "are not run: `more` in `" CI ":6`.");
    assert_plan_has(files, "further projects in `api/`");
    assert_plan_has(
        FILES(NODE, RUN("npm test\n  a: {steps: [run: make lint]}\n"
                        "  b: {steps: [uses: pre-commit/action@v3]}\n  c: {steps: [run: ls]}")),
        "Linters in these jobs are not run: `a` in `" CI ":6`, `b` in `" CI ":7`.");
}

TEST(a_composite_action_gets_its_callers_variables_but_no_secret)
{
    const char *const *files = FILES(
        NODE, ".github/x/action.yml", "runs: {steps: [run: sh setup.sh $TOKEN, run: npm test]}", CI,
        JOB
        "    steps:\n    - uses: ./.github/x\n      env: {MODE: ci, TOKEN: '${{ secrets.T }}'}\n");
    assert_plan_has(files, "is skipped: it needs a secret");
    assert_plan_has(files, "test: export 'MODE=ci' && npm test\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selection_gives_way_to_the_manifests),
        cmocka_unit_test(the_workflows_own_choice_of_most_tests_holds),
        cmocka_unit_test(a_lesser_suite_is_no_stand_in),
        cmocka_unit_test(a_check_can_fail_and_goes_on_after_a_failure),
        cmocka_unit_test(flags_that_turn_tests_on_are_kept),
        cmocka_unit_test(cargo_stands_in_for_its_plug_ins_with_their_features),
        cmocka_unit_test(a_script_gets_the_build_that_the_job_made_last),
        cmocka_unit_test(a_fetched_go_leaves_the_tests_variables_alone),
        cmocka_unit_test(either_action_of_pnpm_gives_its_version),
        cmocka_unit_test(a_ruby_harness_for_another_language_is_named_and_not_run),
        cmocka_unit_test(what_is_not_run_is_named),
        cmocka_unit_test(a_composite_action_gets_its_callers_variables_but_no_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
