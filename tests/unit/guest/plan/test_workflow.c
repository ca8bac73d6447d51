#include "guest/plan/workflow/expression.h"
#include "tests/unit/guest/plan/planned.h"

#define CI ".github/workflows/ci.yml"
#define JOB "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n"
#define STEPS JOB "    steps:\n"
#define PACKAGE                                                                           \
    "package.json", "{\"scripts\": {\"test\": \"a\", \"unit\": \"b\", \"style\": \"c\", " \
                    "\"format\": \"prettier --write .\", \"lint\": \"eslint\"}}"
#define FROM_MANIFEST \
    "setup: npm install --no-audit --no-fund\ntest: npm test\nlint: npm run lint\n"

TEST(commands_come_from_the_workflow_with_their_lines)
{
    const char *const *files = FILES(
        PACKAGE, CI,
        "\xEF\xBB\xBF" STEPS
        "    - run: npm ci --ignore-scripts\r\n    - run: |\r\n        echo hello\r\n"
        "        npm run lint # first\r\n        cd . && npm run unit\r\n      env: {A: b c}\r\n");
    assert_plan(files, "setup: npm ci --ignore-scripts\nlint: export 'A=b c' && npm run lint\n"
                       "test: export 'A=b c' && npm run unit\n");
    AUTO_JSON plan = plan_json(OFFLINE, files);
    assert_string_equal(json_str_at(json_array_get(json_at(plan, "checks"), 1), "source"), CI ":7");
    assert_plan_for("{}", files, FROM_MANIFEST);
}

TEST(only_linux_jobs_of_pull_requests_count)
{
    static const char *const others[] = {
        "on: {push: {tags: [v*]}}\njobs: {a: {steps: [run: npm run unit]}}",
        "on: pull_request_target\njobs: {a: {steps: [run: npm run unit]}}",
        "on: pull_request\njobs: {a: {runs-on: windows-2022, steps: [run: npm run unit]}}",
        "on: pull_request\njobs: {a: {environment: live, steps: [run: npm run unit]}}",
        "on: pull_request\njobs: {a: {if: github.event_name == 'push', steps: [run: npm run "
        "unit]}}",
        "on: {pull_request: {types: [closed]}}\njobs: {a: {steps: [run: npm run unit]}}",
        "on: [",
    };
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_plan(FILES(PACKAGE, CI, others[i]), FROM_MANIFEST);
    assert_plan_has(FILES(PACKAGE, CI, "on: ["), "`" CI "` was not read: line");
}

TEST(nothing_publishes_repairs_or_needs_a_secret)
{
    const char *const *files =
        FILES(PACKAGE, "ship.sh", "#!/bin/sh\ntwine upload dist/*\n", CI,
              STEPS "    - run: npm ci\n    - run: ./login\n      env: {T: '${{ secrets.T }}'}\n"
                    "    - run: npm run format\n    - run: npm publish\n    - run: ./deploy.sh\n   "
                    " - run: ./ship.sh\n"
                    "    - run: npm run unit\n    - uses: some/release@v1\n");
    assert_plan(files, "setup: npm ci\ntest: npm run unit\n");
    assert_plan_has(files, "`./login` in `" CI ":7` is skipped: it needs a secret.");
    assert_plan_has(files, "`npm run format` in `" CI ":9` is skipped: it repairs files.");
    assert_plan_has(files, "`./ship.sh` in `" CI ":12` is skipped: it publishes or deploys.");
    assert_plan_has(files, "`some/release` in `" CI ":14` is skipped");
}

TEST(a_secret_is_followed_into_an_action)
{
    assert_plan_has(
        FILES(PACKAGE, CI,
              STEPS "    - {uses: ./a, with: {t: '${{ secrets.T }}'}}\n    - run: npm test\n",
              "a/action.yml",
              "inputs: {t: {}}\nruns: {steps: [{run: ./login, env: {T: '${{ inputs.t }}'}}]}"),
        "`./login` in `a/action.yml:2` is skipped: it needs a secret.");
}

TEST(a_job_that_cannot_run_still_gives_its_versions)
{
    const char *const *files =
        FILES(PACKAGE, CI,
              STEPS "    - uses: actions/setup-node@v4\n      with: {node-version: 22}\n"
                    "    - run: sudo apt-get install -y libpq-dev libodd-dev\n    - run: docker "
                    "compose up -d\n    - run: npm run unit\n");
    assert_plan(files, FROM_MANIFEST);
    assert_online_plan_has(files, "fetch node 22 in " CI ":6");
    assert_online_plan_has(files, "\"packages\":[\"libpq\"]");
    assert_online_plan_has(files, "installs `libodd-dev`, which is left out");
}

#define MATRIX(cells)                                                                          \
    FILES(PACKAGE, CI,                                                                         \
          "on: pull_request\njobs:\n  test:\n    runs-on: ${{ matrix.os }}\n"                  \
          "    strategy: {matrix: " cells "}\n    steps:\n    - uses: actions/setup-node@v4\n" \
          "      with:\n        node-version: ${{ matrix.node }}\n    - run: npm test\n")

TEST(one_cell_of_a_matrix_is_taken)
{
    assert_online_plan_has(MATRIX("{os: [macos-14, ubuntu-24.04], node: [22, 24, 25-nightly]}"),
                           "fetch node 24 ");
    assert_online_plan_has(MATRIX("{os: [ubuntu-24.04], node: [18, 20.x, 24]}"), "keep node 20.x ");
    assert_online_plan_has(MATRIX("{os: [ubuntu-24.04], node: [22, 24], exclude: [{node: 24}]}"),
                           "fetch node 22 ");
    assert_online_plan_has(
        MATRIX("{include: [{os: windows-11, node: 24}, {os: ubuntu, node: 18}]}"),
        "fetch node 18 ");
}

TEST(services_start_as_the_workflow_names_them)
{
    const char *const *files = FILES(
        PACKAGE, CI,
        JOB "    services:\n      db:\n        image: postgres:16-alpine\n        ports: "
            "['5433:5432']\n"
            "        env: {POSTGRES_USER: app, POSTGRES_DB: it's}\n      search: {image: "
            "elasticsearch}\n"
            "    env:\n      URL: postgres://app@db:${{ job.services.db.ports[5432] }}/a\n"
            "    steps:\n    - run: npm ci\n    - run: node migrate.js\n    - run: npm test\n");
    assert_plan_for(ONLINE, files,
                    "setup: npm ci\nservices: POSTGRES_USER=app POSTGRES_DB='it'\\''s' "
                    "sh /work/tools/start-postgresql.sh 5433\nnode migrate.js\ntest: npm test\n");
    assert_online_plan_has(files, "fetch postgresql 16 ");
    assert_online_plan_has(files, "env URL=postgres://app@127.0.0.1:5433/a\n");
    assert_online_plan_has(files, "`elasticsearch` in `" CI ":10` is not started");
}

TEST(local_actions_and_workflows_are_followed)
{
    assert_plan(
        FILES(
            "web app/package.json", "{}", "web app/run-tests.sh", "", CI,
            "on: pull_request\njobs: {a: {uses: ./.github/workflows/b.yml, with: {dir: web app}}}",
            ".github/workflows/b.yml",
            "on: {workflow_call: {inputs: {dir: {}}}}\njobs:\n  b:\n    steps:\n"
            "    - uses: ./.github/set\n      with: {in: '${{ inputs.dir }}'}\n"
            "    - {run: ./run-tests.sh, working-directory: '${{ inputs.dir }}'}\n",
            ".github/set/action.yml",
            "inputs: {in: {}, flag: {default: --force}}\nruns:\n  steps:\n"
            "  - {run: 'npm ci ${{ inputs.flag }}', working-directory: '${{ inputs.in }}'}\n"),
        "setup: cd './web app/' && npm ci --force\nweb app/test: cd './web app/' && "
        "./run-tests.sh\n");
    assert_plan(FILES(PACKAGE, CI, STEPS "    - uses: ./a\n", "a/action.yml",
                      "runs: {steps: [uses: ./a, uses: ./a]}"),
                FROM_MANIFEST);
}

TEST(an_agents_setup_steps_are_followed)
{
    assert_plan(
        FILES(
            "Makefile", "test:\n", ".github/workflows/copilot-setup-steps.yml",
            "on: workflow_dispatch\njobs: {copilot-setup-steps: {steps: [run: pip install six]}}"),
        "setup: pip install six\ntest: make test\n");
}

TEST(tests_are_prepared_for_running_offline)
{
    assert_plan(
        FILES("Cargo.toml", "", CI,
              STEPS
              "    - run: cargo build\n    - run: cargo test -F a\n    - run: cargo test -F b\n"
              "  style: {steps: [run: cargo fmt --check, run: cargo fmt]}\n"),
        "setup: cargo fetch\nbuild: cargo test --no-run -F a\ntest: cargo test --no-fail-fast -F "
        "a\nlint: cargo fmt --check\n");
    assert_plan_has(FILES("pom.xml", "", CI, STEPS "    - run: mvn verify\n"),
                    "ignore verify; mvn --batch-mode --quiet --fail-never -DskipTests verify; }\n"
                    "test: mvn --offline --fail-at-end verify\n");
    assert_plan_has(FILES("pom.xml", ""), " '-Dtest=*#none' ");
    assert_plan_has(FILES("setup.py", "", CI, STEPS "    - run: uv run --group t pytest -q\n"),
                    "uv run --group t true\ntest: UV_OFFLINE=1 uv run --group t pytest -q\n");
}

TEST(a_filtered_run_does_not_stand_for_the_suite)
{
    assert_plan_has(FILES("Cargo.toml", "", CI,
                          STEPS "    - run: cargo test -v $T one\n    - run: cargo test two\n    - "
                                "run: cargo test --doc\n    - run: cargo test -F a\n"),
                    "test: cargo test --no-fail-fast -F a\n");
    assert_plan_has(FILES("go.mod", "", CI, STEPS "    - run: go test -run One ./...\n"),
                    "test: go test -json ./...\n");
}

TEST(a_change_installs_in_its_own_way_and_is_checked_in_bases)
{
    const char *request = "{'workflows': true, 'registries': true, 'ci_env': ['A=1'], 'checks': "
                          "[{'name': 'test', 'command': 'pnpm test'}]}";
    const char *const *files = FILES(
        PACKAGE, CI, JOB "    env: {SKIP: all}\n    steps: [run: npm ci, run: npm run unit]\n");
    assert_plan_for(request, files, "setup: export 'SKIP=all'\nnpm ci\ntest: pnpm test\n");
    assert_plan_for_has(request, files, "fetch pnpm");
    AUTO_JSON plan = plan_json(request, files);
    assert_int_equal(json_array_size(json_at(plan, "altered")), 1);
    AUTO_JSON same = plan_json(request, FILES(PACKAGE, "pnpm-lock.yaml", ""));
    AUTO_JSON moved = plan_json(request, FILES(PACKAGE, "yarn.lock", ""));
    assert_null(json_at(same, "altered"));
    assert_string_equal(json_string_value(json_array_get(json_at(moved, "altered"), 0)), "test");
    assert_string_equal(json_str_at(plan, "env.A"), "1");
    assert_null(json_at(plan, "env.SKIP"));
}

TEST(versions_come_from_other_inputs_too)
{
    assert_online_plan_has(
        FILES("go.mod", "module a\ngo 1.23.2\n", CI,
              STEPS "    - {uses: actions/setup-go@v5, with: {go-version-file: go.mod}}\n"
                    "    - run: go test ./...\n"),
        "fetch go ~1.23.2 in go.mod");
    const char *const *uv =
        FILES("setup.py", "", CI,
              STEPS "    - {uses: astral-sh/setup-uv@v5, with: {python-version: 3.11}}\n"
                    "    - run: uv run --python 3.11 pytest\n");
    assert_online_plan_has(uv, "fetch python 3.11 ");
    assert_online_plan_has(uv, "test: UV_OFFLINE=1 uv run pytest\n");
    assert_online_plan_has(FILES("go.mod", "", CI,
                                 STEPS
                                 "    - {uses: actions/setup-go@v5, with: {go-version: 1.22}}\n"
                                 "    - run: task test\n"),
                           "fetch go 1.22 ");
}

TEST(a_database_is_used_only_once_it_runs)
{
    assert_plan_for(ONLINE,
                    FILES(PACKAGE, CI,
                          JOB "    services: {db: {image: mariadb, env: {MARIADB_DATABASE: a}}}\n"
                              "    steps: [run: mysql -e x, run: npm ci, run: npm test]\n"),
                    "setup: npm ci\nservices: MYSQL_DATABASE=a sh /work/tools/start-mysql.sh 3306\n"
                    "mysql -e x\ntest: npm test\n");
}

TEST(a_job_whose_tests_are_out_of_sight_gives_its_services)
{
    assert_online_plan_has(FILES(PACKAGE, CI,
                                 "on: push\njobs:\n  a: {steps: [uses: x/lint@v1]}\n"
                                 "  b: {services: {r: {image: redis}}, steps: [uses: x/run@v1]}\n"),
                           "services: sh /work/tools/start-redis.sh 6379\ntest: npm test\n");
}

TEST(each_database_keeps_its_tests)
{
    assert_online_plan_has(
        FILES("Makefile", "test:\n", CI,
              JOB "    services: {db: {image: mysql}}\n    steps:\n    - run: make test\n"
                  "    - run: make test DB=b\n    - run: mysql -e x\n    - run: make test DB=c\n"),
        "\nmysql -e x\ntest: make test\ntest (make test): make test DB=b\n"
        "test (make test, 2): make test DB=c\n");
}

TEST(a_server_in_the_background_is_a_service_and_no_check)
{
    assert_plan(FILES(PACKAGE, CI,
                      STEPS "    - run: npm ci\n    - run: node tests/server.js &\n    - run: "
                            "./wait\n    - run: npm test\n"),
                "setup: npm ci\nservices: bash -eo pipefail -c 'node tests/server.js "
                "&'\n./wait\ntest: npm test\n");
}

TEST(a_global_install_needs_no_root)
{
    assert_plan_has(FILES(PACKAGE, CI, STEPS "    - run: npm i -g c8\n    - run: npm test\n"),
                    "setup: npm --prefix ~/.local i -g c8\n");
}

TEST(only_steps_that_the_tests_need_are_run)
{
    assert_plan(FILES(PACKAGE, CI,
                      STEPS
                      "    - run: if true; then sudo apt-get install jq; fi\n"
                      "    - run: A=$(ls); cat $A\n    - run: npm ci\n    - run: npm run unit\n"),
                "setup: npm ci\ntest: npm run unit\n");
    assert_plan_has(FILES("go.mod", "", CI, STEPS "    - run: go generate\n    - run: go test\n"),
                    "\ngo generate\n");
    assert_plan_has(
        FILES("pom.xml", "", CI, STEPS "    - run: mvn install -DskipTests\n    - run: mvn test\n"),
        "setup: mvn install -DskipTests\n");
}

TEST(expressions)
{
    static const char *const cases[][2] = {
        {"a ${{ matrix.x }} b ", "a 1 b "},
        {"${{ matrix.none || 'it''s' }}", "it's"},
        {"${{ format('py{0}', matrix['x']) }}", "py1"},
        {"${{ !(matrix.x == 1) && 'a' || 'b' }}", "b"},
        {"${{ startsWith('Linux', 'lin') }}", "true"},
        {"${{ steps.a.b && false }}", "false"},
        {"${{ matrix.x < 10 }} ${{ 9 >= 10 }} ${{ '9.x' < 10 }}", "true false false"},
        {"${{ steps.a.b }}", NULL},
        {"${{ matrix.x", NULL},
        {"${{ hashFiles('a') }}", NULL}};
    AUTO_JSON contexts = json_pack("{s{ss}}", "matrix", "x", "1");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *text = expression_expand(contexts, cases[i][0]);
        if (cases[i][1] == NULL)
            assert_null(text);
        else
            assert_string_equal(text, cases[i][1]);
    }
    assert_true(expression_may_hold(contexts, "steps.cache.outputs.hit != 'true'"));
    assert_false(expression_may_hold(contexts, "${{ failure() }}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_come_from_the_workflow_with_their_lines),
        cmocka_unit_test(only_linux_jobs_of_pull_requests_count),
        cmocka_unit_test(nothing_publishes_repairs_or_needs_a_secret),
        cmocka_unit_test(a_secret_is_followed_into_an_action),
        cmocka_unit_test(a_job_that_cannot_run_still_gives_its_versions),
        cmocka_unit_test(one_cell_of_a_matrix_is_taken),
        cmocka_unit_test(services_start_as_the_workflow_names_them),
        cmocka_unit_test(local_actions_and_workflows_are_followed),
        cmocka_unit_test(an_agents_setup_steps_are_followed),
        cmocka_unit_test(tests_are_prepared_for_running_offline),
        cmocka_unit_test(a_filtered_run_does_not_stand_for_the_suite),
        cmocka_unit_test(a_change_installs_in_its_own_way_and_is_checked_in_bases),
        cmocka_unit_test(versions_come_from_other_inputs_too),
        cmocka_unit_test(a_database_is_used_only_once_it_runs),
        cmocka_unit_test(a_job_whose_tests_are_out_of_sight_gives_its_services),
        cmocka_unit_test(each_database_keeps_its_tests),
        cmocka_unit_test(a_server_in_the_background_is_a_service_and_no_check),
        cmocka_unit_test(a_global_install_needs_no_root),
        cmocka_unit_test(only_steps_that_the_tests_need_are_run),
        cmocka_unit_test(expressions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
