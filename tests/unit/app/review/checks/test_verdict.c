#include <string.h>

#include "app/review/checks/ending.h"
#include "app/review/checks/verdict.h"
#include "base/deadline.h"
#include "tests/unit/unit.h"

/* A side's runs are written as words, of which the last repeats for ever:
 * P passes, F fails, N cannot start, T times out, M and D run out of memory and
 * disk, V loses its VM. After F, each letter is a test: lower case passes,
 * upper case fails. */
static void add_run(struct tally *tally, struct span word, int64_t duration_ms)
{
    static const char letters[] = " PFNTMDV";
    AUTO_TRIAL trial = {
        .ending = (enum ending)(strchr(letters, word.data[0]) - letters),
        .duration_ms = duration_ms,
    };
    for (size_t i = 1; i < word.len; i++) {
        char name = (char)(word.data[i] | 0x20);
        tests_note(&trial.tests, span_bytes(&name, 1), name == word.data[i]);
    }
    tally_add(tally, &trial);
}

static void add_runs(struct tally *tally, struct span *script, unsigned count, int64_t duration_ms)
{
    for (unsigned i = 0; i < count; i++) {
        struct span rest = *script;
        struct span word = {0};
        assert_true(span_take_field(&rest, ' ', &word));
        add_run(tally, word, duration_ms);
        if (rest.len > 0)
            *script = rest;
    }
}

struct scenario {
    const char *head, *base;
    const char *summary; /* how it starts */
    unsigned head_vms, base_vms;
    bool touches_tests;
    int64_t seconds; /* of each run */
};

static void play(const struct scenario *scenario)
{
    const struct repeat_policy policy = {scenario->touches_tests, 10 * MINUTE_MS, HOUR_MS};
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    struct span scripts[] = {span_of(scenario->head), span_of(scenario->base)};
    struct demand total = {0};
    for (struct demand next;
         next = verdict_next(&head, &base, &policy), next.head + next.base > 0;) {
        add_runs(&head, &scripts[0], next.head, scenario->seconds * SECOND_MS);
        add_runs(&base, &scripts[1], next.base, scenario->seconds * SECOND_MS);
        total = (struct demand){total.head + next.head, total.base + next.base};
    }
    AUTO_FREE char *summary = verdict_summary(&head, &base);
    if (!span_starts(span_of(summary), scenario->summary) || total.head != scenario->head_vms ||
        total.base != scenario->base_vms)
        fail_msg("%s against %s: \"%s\" after %u and %u", scenario->head, scenario->base, summary,
                 total.head, total.base);
}

static enum verdict verdict_of_outputs(const char *on_head, const char *on_base)
{
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    for (int i = 0; i < 8; i++) {
        AUTO_TRIAL trial = {.ending = END_FAILED};
        tests_parse_lines(&trial.tests, span_of(i % 2 ? on_head : on_base));
        tally_add(i % 2 ? &head : &base, &trial);
    }
    return verdict_of(&head, &base);
}

static enum ending ending_after(const char *output, int exit_code)
{
    AUTO_VM_RESULT result = {.exit_code = exit_code, .output = BUF_INIT(KIB)};
    AUTO_TESTS tests = {0};
    buf_add_str(&result.output, output);
    tests_parse_lines(&tests, span_of(output));
    return ending_of(&result, &tests);
}

TEST(each_verdict_costs_only_the_runs_it_needs)
{
    static const struct scenario scenarios[] = {
        {"P", "F", "passed", 1, 0, false, 1},
        {"P", "P", "passed", 1, 1, true, 1},
        {"P", "F", "fixed", 2, 2, true, 1},
        {"P", "F P", "passed", 2, 2, true, 1},
        {"P", "N", "passed", 1, 1, true, 1},
        {"F", "P", "broken by this change: fails 4 of 4", 4, 4, false, 1},
        {"F", "F", "already failing: fails on base too, and names no tests", 3, 1, false, 1},
        {"F P F P P F P", "P", "flaky: fails 3 of 10", 10, 0, false, 1},
        {"F", "P P F P", "flaky: fails 4 of 4, and 1 of 4 on base", 4, 4, false, 1},
        {"F", "N", "fails, and cannot run on base", 3, 1, false, 1},
        {"F", "T", "fails, and cannot run on base", 3, 1, false, 1},
        {"F", "V", "fails, and cannot run on base", 3, 1, false, 1},
        {"F V", "P", "fails, and could not be repeated", 3, 4, false, 1},
        {"N", "N", "not run: a command", 1, 1, false, 1},
        {"N", "P", "broken", 4, 4, false, 1},
        {"T", "P", "timed out after 7 s", 1, 0, false, 7},
        {"M", "P", "not run: the sandbox ran out of memory", 1, 0, false, 1},
        {"D", "P", "not run: the sandbox ran out of disk", 1, 0, false, 1},
        {"V", "P", "not run: its VM failed", 1, 0, false, 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(scenarios); i++)
        play(&scenarios[i]);
}

TEST(named_tests_refine_a_red_suite)
{
    static const struct scenario scenarios[] = {
        {"FAB", "FAb", "broken by this change: 1 more test fails", 4, 4, false, 1},
        {"FAb", "FAB", "already failing", 3, 1, false, 1},
        {"FAB", "FA", "fails, and base fails too but in other tests", 3, 1, false, 1},
        {"F", "FAb", "fails, and base fails too but in other tests", 3, 1, false, 1},
        {"FAB FAb", "FAb", "already failing", 3, 1, false, 1},
        {"FAB", "FAb FAB", "already failing", 4, 4, false, 1},
        {"FAb FaB", "P", "flaky: fails 3 of 3, in tests", 3, 1, false, 1},
        {"FAB FAb", "P", "broken", 4, 4, false, 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(scenarios); i++)
        play(&scenarios[i]);
}

TEST(a_slow_check_stays_within_its_budget)
{
    play(&(struct scenario){"F", "P", "broken by this change: fails 2 of 2", 2, 2, false, 900});
    play(&(struct scenario){"F P", "P", "flaky: fails 1 of 4", 4, 0, false, 200});
    play(&(struct scenario){"F", "P", "fails, and could not be repeated", 1, 1, false, 3000});
}

TEST(cheap_runs_of_head_make_up_for_a_slow_base)
{
    const struct repeat_policy policy = {false, 10 * MINUTE_MS, HOUR_MS};
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    add_runs(&head, &(struct span){"F", 1}, 3, SECOND_MS);
    add_runs(&base, &(struct span){"P", 1}, 1, 9 * MINUTE_MS);
    struct demand next = verdict_next(&head, &base, &policy);
    assert_int_equal(next.head, 7);
    assert_int_equal(next.base, 1);
}

TEST(a_random_failure_is_rarely_blamed)
{
    const struct repeat_policy policy = {false, 10 * MINUTE_MS, HOUR_MS};
    const unsigned reviews = 4000;
    uint64_t seed = 1;
    for (uint32_t percent = 10; percent < 100; percent += 20) {
        unsigned blamed = 0;
        for (unsigned i = 0; i < reviews; i++) {
            AUTO_TALLY head = {0};
            AUTO_TALLY base = {0};
            for (struct demand next;
                 next = verdict_next(&head, &base, &policy), next.head + next.base > 0;) {
                for (unsigned run = 0; run < next.head + next.base; run++)
                    add_run(run < next.head ? &head : &base,
                            span_of(unit_random(&seed, 100) < percent ? "F" : "P"), 1);
            }
            assert_true(head.runs <= VERDICT_MAX_RUNS);
            blamed += verdict_of(&head, &base) == VERDICT_BROKEN;
        }
        /* 1 in 256 at worst is 16 of these; this allows three standard deviations. */
        assert_in_range(blamed, 0, 28);
    }
}

TEST(a_saved_tally_comes_back_and_a_damaged_one_does_not)
{
    AUTO_TALLY tally = {0};
    AUTO_TALLY loaded = {0};
    add_runs(&tally, &(struct span){"P FAb", 5}, 3, 5);
    strlist_add(&tally.shown.refused, "collector.invalid");
    AUTO_JSON saved = tally_save(&tally);
    assert_true(tally_load(saved, &loaded));
    AUTO_JSON again = tally_save(&loaded);
    assert_true(json_equal(saved, again));
    assert_int_equal(tally_test(&loaded, "a").failures, 2);
    assert_int_equal(tally_test(&loaded, "b").passes, 3);
    json_put_int(saved, "failures", 4);
    assert_false(tally_load(saved, &loaded));
}

TEST(an_old_failure_that_moves_is_not_blamed)
{
    const char *base = "not ok 1\nok 2\n";
    assert_int_equal(verdict_of_outputs("ok 1\nnot ok 2\nok 3\n", base), VERDICT_FAILED);
    assert_int_equal(verdict_of_outputs("not ok 1\nnot ok 2\n", base), VERDICT_BROKEN);
    base = "not ok 1 same\nok 2 same\n";
    assert_int_equal(verdict_of_outputs("ok 1 same\nnot ok 2 same\nok 3 same\n", base),
                     VERDICT_ALREADY_FAILING);
    assert_int_equal(verdict_of_outputs("not ok 1 same\nnot ok 2 same\n", base), VERDICT_BROKEN);
}

TEST(last_words_show_our_limits_and_missing_tools)
{
    assert_int_equal(ending_after("OSError: [Errno 28] No space left on device\n", 1), END_NO_DISK);
    assert_int_equal(ending_after("failed - JavaScript heap out of memory\n", 134), END_NO_MEMORY);
    assert_int_equal(ending_after("No space left on device\n", 0), END_PASSED);
    assert_int_equal(ending_after("not ok 1 - No space left on device\n", 1), END_FAILED);
    assert_int_equal(ending_after("make[1]: *** [Makefile:2: t] Error 127\n"
                                  "make: *** [Makefile:2: test] Error 2\n",
                                  2),
                     END_CANNOT_START);
    assert_int_equal(ending_after("make: *** [Makefile:2: test] Error 1\n", 2), END_FAILED);
    assert_int_equal(ending_after("sh: 1: tox: not found\n", 127), END_CANNOT_START);
    assert_int_equal(ending_after("not ok 1 - a\n", 127), END_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_verdict_costs_only_the_runs_it_needs),
        cmocka_unit_test(named_tests_refine_a_red_suite),
        cmocka_unit_test(a_slow_check_stays_within_its_budget),
        cmocka_unit_test(cheap_runs_of_head_make_up_for_a_slow_base),
        cmocka_unit_test(a_random_failure_is_rarely_blamed),
        cmocka_unit_test(a_saved_tally_comes_back_and_a_damaged_one_does_not),
        cmocka_unit_test(an_old_failure_that_moves_is_not_blamed),
        cmocka_unit_test(last_words_show_our_limits_and_missing_tools),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
