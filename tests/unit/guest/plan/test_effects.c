/* No plan repairs files or publishes, however deep in a script or a Makefile that is. */
#include "guest/plan/files/effects.h"
#include "tests/unit/guest/plan/planned.h"

#define CI ".github/workflows/ci.yml"
#define STEPS "on: pull_request\njobs:\n  test:\n    steps:\n"
#define SCRIPTS(text) "package.json", "{\"scripts\": {" text "}}"
#define LOCKED(text) SCRIPTS(text), "package-lock.json", ""
#define SETUP "setup: npm ci --no-audit --no-fund\n"
#define BIN "export PATH=\"$PWD/node_modules/.bin:/work/repo/node_modules/.bin:$PATH\" && "

TEST(commands_are_known_by_their_effect)
{
    static const char *const cases[][2] = {
        {"eslint src --fix", REPAIRS},
        {"eslint --fix-dry-run", NULL},
        {"git ls-files | xargs prettier -w", REPAIRS},
        {"$(GO) fmt ./...", REPAIRS},
        {"venv/bin/black .", REPAIRS},
        {"black --check .", NULL},
        {"pip install black", NULL},
        {"echo run gofmt -w", NULL},
        {"node gen.js --write", NULL},
        {"pnpm -r publish", PUBLISHES},
        {"npm@>=10 audit --production", NEEDS_NETWORK},
        {"git push origin", PUBLISHES},
        {"prisma db push", NULL},
        {"cat lcov.info | coveralls", UPLOADS},
        {"pip install coveralls", NULL},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        const char *effect = effect_of(cases[i][0]);
        if (!span_is(span_of(effect), cases[i][1] == NULL ? "" : cases[i][1]))
            fail_msg("%s: %s", cases[i][0], effect == NULL ? "no effect" : effect);
    }
    assert_string_equal(effect_of_linter("odd --write"), REPAIRS);
}

TEST(a_script_runs_without_its_unsafe_parts)
{
    const char *const *hooked = FILES(LOCKED("\"pretest\": \"eslint --fix .\", \"test\": \"tap\""));
    assert_plan(hooked, SETUP "test: " BIN "tap\n");
    assert_plan_has(hooked,
                    "A part of the `test` script in `package.json` is left out: it repairs");
    assert_plan(
        FILES(LOCKED("\"test\": \"run-s t:*\", \"t:unit\": \"tap\", \"t:up\": \"codecov\"")),
        SETUP "test: npm run t:unit\n");
    assert_plan(FILES(LOCKED("\"build\": \"npm run b\", \"b\": \"tsc\", \"postbuild\": \"np\"")),
                SETUP "build: npm run b\n");
    assert_plan(FILES(LOCKED("\"ci\": \"npm run u && npm publish\", \"u\": \"tap\""), CI,
                      STEPS "    - run: npm run ci\n"),
                SETUP "test: npm run u\n");
}

TEST(what_is_left_of_a_script_must_be_tests)
{
    assert_plan(FILES(LOCKED("\"test\": \"npm run types && karma start\", \"types\": \"tsc\"")),
                SETUP);
    assert_plan(FILES(LOCKED("\"test\": \"tap --coverage | coveralls\"")),
                SETUP "test: npm test\n");
    assert_plan(FILES(LOCKED("\"test\": \"npm test && npm test && np\"")), SETUP);
}

TEST(an_unlocked_linter_does_not_stand_before_the_tests)
{
    assert_plan(FILES(SCRIPTS("\"test\": \"xo && ava\"")),
                "setup: npm install --no-audit --no-fund\ntest: " BIN "ava\nlint: " BIN "xo\n");
    assert_plan_has(FILES(SCRIPTS("\"test\": \"xo && ava\""), CI, STEPS "    - run: npm test\n"),
                    "lint: " BIN "xo\n");
    assert_plan(FILES(LOCKED("\"test\": \"xo && ava\"")), SETUP "test: npm test\n");
}

TEST(a_workflow_prepares_nothing_by_repairing)
{
    assert_plan(FILES(LOCKED("\"test\": \"a\", \"tidy\": \"eslint --fix\""), "tidy.sh",
                      "gofmt -w .", CI,
                      STEPS "    - run: npm ci\n    - run: npx prettier --write .\n"
                            "    - run: npm run tidy\n    - run: ./tidy.sh\n    - run: npm test\n"),
                "setup: npm ci\ntest: npm test\n");
}

TEST(make_passes_over_an_unsafe_prerequisite)
{
    const char *makefile =
        "test: prepare\n\t./t\nprepare: fmt\nfmt:\n\t@echo\n\n# now\n\t@go fmt ./...\n"
        "lint: fmt\nship:\n\ttwine upload a\n";
    assert_plan(FILES("Makefile", makefile), "test: make -o fmt test\n");
    assert_plan(FILES("Makefile", makefile, CI,
                      STEPS
                      "    - run: make ship\n    - run: make lint\n    - run: make -k test\n"),
                "test: make -o fmt -k test\n");
    assert_plan_has(FILES("Makefile", "test:\n\tblack .\n"), "is skipped: it repairs files.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_are_known_by_their_effect),
        cmocka_unit_test(a_script_runs_without_its_unsafe_parts),
        cmocka_unit_test(what_is_left_of_a_script_must_be_tests),
        cmocka_unit_test(an_unlocked_linter_does_not_stand_before_the_tests),
        cmocka_unit_test(a_workflow_prepares_nothing_by_repairing),
        cmocka_unit_test(make_passes_over_an_unsafe_prerequisite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
