#include "app/protocol/conclusion.h"
#include "app/review/checks/wording.h"
#include "tests/unit/app/review/checks/scripted.h"

struct given {
    const char *results;
    int exit_code;
    const char *output;
};

static void add_runs(struct tally *tally, struct given side)
{
    for (int i = 0; i < ODDS_LEAST_RUNS; i++) {
        AUTO_FREE char *text = xasprintf("results %s", side.results);
        AUTO_TRIAL trial = {.ending = side.exit_code == 0 ? END_PASSED : END_FAILED,
                            .exit_code = side.exit_code,
                            .output = span_dup(span_of(side.output)),
                            .results = results_parse(span_of(text))};
        tally_add(tally, &trial);
    }
}

/* The diff deletes the file `deleted`. */
static void expect(struct given on_base, struct given on_head, const char *deleted,
                   enum cause cause, const char *words)
{
    AUTO(removals) removals = removing(deleted, NULL, "");
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    add_runs(&head, on_head);
    add_runs(&base, on_base);
    const struct grounds grounds = {&head, &base, removals, LIMIT_MS, false, NULL};
    AUTO_JUDGEMENT j = verdict_of(&grounds);
    AUTO_FREE char *summary = wording_of(&grounds, &j);
    AUTO_FREE char *all = xasprintf("%s, %zu removed, %zu skipped", summary,
                                    j.tests.counts[FATE_REMOVED], j.tests.counts[FATE_SKIPPED]);
    if (j.cause != cause || strstr(all, words) == NULL)
        fail_msg("%s: %s: %s", on_head.results, cause_names[j.cause], all);
}

#define WHOLE(tests) ((struct given){.results = "whole 0 0\n" tests})
#define COUNTED(counts, tests) ((struct given){.results = "whole " counts "\n" tests})

TEST(a_test_that_turns_up_elsewhere_was_renamed)
{
    expect(WHOLE("P t.p::a\np t.p\n"), WHOLE("P t.u.p::a\np t.u.p\np t.u\n"), "x", CAUSE_NONE,
           "1 removed");
    expect(WHOLE("P t::a\n"), WHOLE("P t::a[pg]\nP t::a[my]\n"), "x", CAUSE_NONE, "1 removed");
    expect(WHOLE("P m::A\np m\n"), WHOLE("P m/v2::A\np m/v2\n"), "x", CAUSE_NONE, "1 removed");
    expect(WHOLE("p m\n"), WHOLE("p m/v2\n"), "x", CAUSE_NONE, "1 removed");
    expect(WHOLE("P s::a\nP t::a\n"), WHOLE("P u::a\n"), "x", CAUSE_UNACCOUNTED, "1 test");
}

TEST(the_tests_of_a_skipped_parent_are_skipped)
{
    expect(WHOLE("P m::A\nP m::A/one\nP m::B\n"), WHOLE("S m::A\nP m::B\n"), "x", CAUSE_NONE,
           "2 skipped");
    expect(WHOLE("P t.p::a\nP t.q::b\n"), WHOLE("S t.p\nP t.q::b\n"), "x", CAUSE_NONE, "1 skipped");
}

TEST(tests_that_are_only_counted_are_accounted_for_by_number)
{
    struct given two_files = COUNTED("5 0", "p user.test.js\np user-api.test.js\n");
    struct given one_named =
        WHOLE("P user.test.js" TEST_JEST_SEPARATOR "logs in\np user.test.js\n");
    expect(one_named, two_files, "x", CAUSE_NONE, "passed");
    expect(two_files, COUNTED("2 0", "p user-api.test.js\n"), "src/user.test.js", CAUSE_NONE,
           "removes 3 tests");
    expect(two_files, COUNTED("2 0", "p user-api.test.js\n"), "x", CAUSE_UNACCOUNTED, "3 tests");
    expect(two_files, COUNTED("1 4", "p user.test.js\np user-api.test.js\n"), "x", CAUSE_NONE,
           "skips 4 more");
}

TEST(a_new_reporter_is_not_blamed_for_running_no_tests)
{
    struct given base = WHOLE("P adds up\n");
    expect(base, (struct given){"none 0 0\n", 0, "app:test: ok 1 - adds up"}, "x",
           CAUSE_UNACCOUNTED, "JUnit");
    expect(base, (struct given){"none 0 0\n", 0, "> app@1.0.0 test\n> true"}, "x", CAUSE_NO_TESTS,
           "runs no tests");
}

TEST(the_same_failing_tests_do_not_excuse_another_exit_status)
{
    const char *red = "whole 0 0\nF a\nP b\n";
    expect((struct given){red, 1, ""}, (struct given){red, 1, ""}, "x", CAUSE_NONE,
           "already failing");
    expect((struct given){red, 1, ""}, (struct given){red, 3, ""}, "x", CAUSE_NO_BASE,
           "in another way");
    expect((struct given){"whole 0 0\nF a\nF b\n", 2, ""}, (struct given){red, 1, ""}, "x",
           CAUSE_NONE, "already failing");
}

TEST(a_renamed_file_does_not_remove_its_tests)
{
    char path[] = "tests/parser_checks.py", old_path[] = "tests/test_parser.py";
    struct diff_file file = {.path = path, .old_path = old_path, .status = DIFF_RENAMED};
    AUTO(removals) removals = removals_new(&(struct diff){.files = &file, .file_count = 1});
    assert_false(removals_explain(removals, NULL, "tests.test_parser::test_a"));
    assert_false(removals_touch_tests(removals));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_test_that_turns_up_elsewhere_was_renamed),
        cmocka_unit_test(the_tests_of_a_skipped_parent_are_skipped),
        cmocka_unit_test(tests_that_are_only_counted_are_accounted_for_by_number),
        cmocka_unit_test(a_new_reporter_is_not_blamed_for_running_no_tests),
        cmocka_unit_test(the_same_failing_tests_do_not_excuse_another_exit_status),
        cmocka_unit_test(a_renamed_file_does_not_remove_its_tests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
