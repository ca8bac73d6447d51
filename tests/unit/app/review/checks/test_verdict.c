#include "app/protocol/conclusion.h"
#include "app/review/checks/wording.h"
#include "tests/unit/app/review/checks/scripted.h"

#define SUCCESS CONCLUSION_SUCCESS
#define NEUTRAL CONCLUSION_NEUTRAL
#define ACTION CONCLUSION_ACTION_REQUIRED
#define FAILURE CONCLUSION_FAILURE

/* A side's words are its runs. The last repeats for ever, or all do if the last is "*". */
struct scenario {
    const char *head, *base;
    enum conclusion conclusion;
    const char *summary; /* a part of it */
    unsigned head_vms, base_vms;
    const char *remembered;
    const char *removed; /* a line that the diff takes out of a test file */
    int64_t seconds;     /* of each run */
    int64_t left_ms;
    bool refused;
};

static void add_runs(struct tally *tally, const char *script, unsigned *made, unsigned count,
                     int64_t seconds)
{
    struct span words[ODDS_MOST_RUNS];
    size_t len = 0;
    for (struct span rest = span_of(script); span_take_field(&rest, ' ', &words[len]);)
        len++;
    bool cycles = len > 1 && span_is(words[len - 1], "*");
    for (unsigned i = 0; i < count && len > 0; i++, ++*made)
        add_run(tally, words[cycles ? *made % (len - 1) : MIN_OF(*made, len - 1)],
                seconds * SECOND_MS);
}

static void play(struct scenario s)
{
    const struct repeat_policy policy = {10 * MINUTE_MS, s.left_ms > 0 ? s.left_ms : HOUR_MS};
    AUTO(removals) removals = removing(s.removed != NULL ? "tests/t" : "src", s.removed, "");
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    const struct grounds grounds = {&head, &base, removals, LIMIT_MS, s.refused, NULL};
    if (s.remembered != NULL) {
        add_run(&base, span_of(s.remembered), 0);
        base.remembered = true;
    }
    struct demand made = {0};
    AUTO_JUDGEMENT j = {0};
    for (struct demand next = {.head = 1}; next.head + next.base > 0;) {
        judgement_release(&j);
        j = verdict_of(&grounds);
        if (j.needs_fresh_base)
            tally_release(&base);
        next =
            j.needs_fresh_base ? (struct demand){.base = 1} : verdict_next(&grounds, &j, &policy);
        add_runs(&head, s.head, &made.head, next.head, s.seconds);
        add_runs(&base, s.base, &made.base, next.base, s.seconds);
    }
    AUTO_FREE char *summary = wording_of(&grounds, &j);
    enum conclusion conclusion = conclusion_of_check(j.verdict, j.cause);
    if (conclusion != s.conclusion || strstr(summary, s.summary) == NULL ||
        made.head != s.head_vms || made.base != s.base_vms)
        fail_msg("%s against %s: conclusion %d after %u + %u runs: %s", s.head, s.base, conclusion,
                 made.head, made.base, summary);
}

#define PLAY(...) play((struct scenario){.head = __VA_ARGS__})

TEST(a_pass_is_compared_with_one_run_of_base)
{
    PLAY("P", "P", SUCCESS, "passed", 1, 1);
    PLAY("Pabc.", "Pab.", SUCCESS, "passed", 1, 1);
    PLAY("P", "B", SUCCESS, "passed", 1, 1);
    PLAY("F P", "B", ACTION, "nothing to compare", 2, 1);
    PLAY("P.", "B", ACTION, "runs no tests, and base gives nothing", 1, 1);
    PLAY("Pab.", "FaB.", SUCCESS, "fixed", 2, 2);
    PLAY("P", "T", SUCCESS, "fixed", 2, 2);
}

TEST(blame_takes_four_runs_on_each_side_however_slow)
{
    PLAY("F", "P", FAILURE, "fails 4 of 4 runs, and passes 4 of 4 on base", 4, 4);
    PLAY("F", "P", FAILURE, "broken", 4, 4, .seconds = 500);
    PLAY("N", "P", FAILURE, "broken", 4, 4);
    PLAY("F", "P", ACTION, "too little", 1, 1, .seconds = 500, .left_ms = 900 * SECOND_MS);
}

TEST(a_limit_that_only_the_change_hits_is_its_fault)
{
    PLAY("T", "P", FAILURE, "does not finish within 600 s, and base takes 5 s", 4, 4, .seconds = 5);
    PLAY("M", "P", FAILURE, "runs out of memory", 4, 4);
    PLAY("D", "P", FAILURE, "fills the VM's disk", 4, 4);
    PLAY("C", "P", FAILURE, "crashes the VM", 4, 4);
    PLAY("T", "FAb.", FAILURE, "does not finish", 4, 4);
    PLAY("T", "P", ACTION, "base takes over half", 4, 4, .seconds = 400);
    PLAY("T", "F", ACTION, "nothing to compare", 1, 3);
}

TEST(a_lasting_trouble_that_base_shares_is_neutral)
{
    PLAY("T", "T", NEUTRAL, "with or without this change", 1, 3);
    PLAY("M", "M", NEUTRAL, "GLOVEBOX_SANDBOX_MEMORY", 1, 3);
    PLAY("N", "N", NEUTRAL, "missing", 1, 3);
    PLAY("F", "F", NEUTRAL, "until a maintainer mends it", 1, 3);
    PLAY("FAb~", "FAb~", NEUTRAL, "no full list", 1, 3);
    PLAY("P.", "P.", NEUTRAL, "runs no tests", 1, 1);
}

TEST(a_change_that_stops_the_tests_from_running_is_broken)
{
    PLAY("P.", "Pa.", FAILURE, "it runs no tests, and base runs 1 test", 4, 4);
    PLAY("P", "P5.", FAILURE, "runs no tests", 4, 4);
    PLAY("P-a-b.", "Pab.", FAILURE, "runs no tests", 4, 4);
    PLAY("P.", "Pa.", FAILURE, "runs no tests", 4, 4, .removed = "a");
    PLAY("P", "FAb.", FAILURE, "runs no tests", 4, 4);
    PLAY("F", "FAb.", FAILURE, "broken", 4, 4);
}

TEST(already_failing_needs_proof_that_nothing_new_failed)
{
    PLAY("FAb.", "FAb.", SUCCESS, "already failing", 1, 3);
    PLAY("FAb>.", "FAb>.", NEUTRAL, "after them did not run", 1, 3);
    PLAY("FAb>.", "FAb.", ACTION, "in another way", 1, 3);
    PLAY("FAB>.", "FAb>.", FAILURE, "", 4, 4);
    PLAY("FAb", "FAb", SUCCESS, "already failing", 1, 3);
    PLAY("FA3.", "FA3.", SUCCESS, "already failing", 1, 3);
    PLAY("FAB.", "FAb.", FAILURE, "1 test that passes on base now fails", 4, 4);
    PLAY("FAB2.", "FA3.", FAILURE, "1 test that passes on base now fails", 4, 4);
    PLAY("FA~", "FAbc.", FAILURE, "stops before the end", 4, 4);
    PLAY("FA", "FAbc.", FAILURE, "stops before the end", 4, 4);
    PLAY("FA!", "FAbc.", ACTION, "could not be read in full", 2, 3);
    PLAY("FAb!", "FAb.", ACTION, "incomplete", 1, 3);
    PLAY("FAb.", "FAbc.", ACTION, "no result for 1 test", 2, 3);
    PLAY("FA1.", "FA3.", ACTION, "no result for 2 tests", 2, 3);
    PLAY("FAbC.", "FAb.", ACTION, "no match", 2, 3);
    PLAY("FAb.", "F", ACTION, "nothing to compare", 2, 3);
}

TEST(an_exit_status_of_0_hides_no_test)
{
    PLAY("PaB.", "Pab.", FAILURE, "though the command exits with 0", 4, 4);
    PLAY("Pa~", "Pab.", ACTION, "stopped early", 2, 2);
    PLAY("Pa~", "Pab.", ACTION, "stopped early", 2, 2, .removed = "b");
    PLAY("Pa.", "Pab.", ACTION, "the diff does not remove it", 2, 2);
}

TEST(tests_that_are_removed_or_skipped_or_named_at_random_are_no_fault)
{
    PLAY("Pa.", "Pab.", SUCCESS, "passed", 1, 1, .removed = "b");
    PLAY("FA.", "FAb.", SUCCESS, "already failing", 1, 3, .removed = "b");
    PLAY("Pa-b.", "Pab.", SUCCESS, "passed", 1, 1);
    PLAY("P3.", "P5.", SUCCESS, "removes 2 tests", 1, 1, .removed = "b");
    PLAY("Pab. Pac.", "Pad. Pae.", SUCCESS, "passed", 2, 2);
}

TEST(new_flakiness_is_sampled_on_base_too)
{
    PLAY("F P *", "P", FAILURE, "fails 10 of 20 runs, and passes 20 of 20 on base", 20, 20);
    PLAY("F F P F", "P", FAILURE, "fails 9 of 10 runs", 10, 10);
    PLAY("FAB. FAb. *", "FAb.", FAILURE, "now fails at times", 20, 20);
    PLAY("F P", "P", SUCCESS, "flaky: fails 1 of 10 runs, and passes 10 of 10 on base", 10, 10);
    PLAY("F P *", "P F *", SUCCESS, "chance can explain", 4, 4);
    PLAY("F P *", "P", SUCCESS, "flaky", 4, 4, .seconds = 200);
}

TEST(what_looks_worse_is_not_green_for_want_of_runs)
{
    PLAY("F F P F", "P", FAILURE, "fails 9 of 10", 10, 10, .seconds = 150);
    PLAY("T T P T", "P", FAILURE, "fails 9 of 10", 10, 10);
    PLAY("F F P F", "P V", ACTION, "too little", 4, 4);
    PLAY("F P V", "P", ACTION, "too little", 4, 4);
}

TEST(one_failure_on_base_is_no_excuse)
{
    PLAY("F", "F P", FAILURE, "fails 10 of 10 runs, and 1 of 10 on base", 10, 10);
    PLAY("FA.", "FA. Pa.", FAILURE, "broken", 10, 10);
    PLAY("F", "F F P F", ACTION, "too little", 20, 20);
}

TEST(a_memory_of_base_gives_neither_blame_nor_excuse)
{
    PLAY("Pa.", "V", SUCCESS, "passed", 1, 0, .remembered = "Pa.");
    PLAY("Pa.", "V", SUCCESS, "fixed", 2, 0, .remembered = "FA.");
    PLAY("FA.", "FA.", SUCCESS, "already failing", 1, 3, .remembered = "Pa.");
    PLAY("FA.", "Pa.", FAILURE, "broken", 4, 4, .remembered = "FA.");
    PLAY("Pa.", "Pa.", SUCCESS, "passed", 1, 1, .remembered = "Pab.");
}

TEST(a_run_that_is_lost_counts_for_nobody)
{
    PLAY("V", "P", ACTION, "no result: why", 1, 1);
    PLAY("P", "V", ACTION, "could not be compared with base: why", 1, 1);
    PLAY("F", "V", ACTION, "too little to tell why: why", 2, 1);
    PLAY("F F V", "P", ACTION, "too little", 4, 4);
    PLAY("F", "B", ACTION, "nothing to compare", 2, 1);
    PLAY("F", "P", ACTION, "GLOVEBOX_GATEWAY_ALLOW", 1, 1, .refused = true);
}

#define TESTS 3

/* Any ending with any report, whether or not a real runner would give the two together. */
static void random_word(uint64_t *seed, char word[static 2 * TESTS + 3])
{
    *word++ = "PPPPPPFFFFFFNTMDCVOB"[unit_random(seed, 20)];
    for (unsigned i = 0, count = unit_random(seed, 5) == 0 ? 0 : TESTS; i < count; i++) {
        uint32_t fate = unit_random(seed, 12);
        if (fate == 0)
            *word++ = '-';
        if (fate != 1)
            *word++ = (char)((fate < 9 ? 'a' : 'A') + i);
    }
    *word++ = ".....\0~!"[unit_random(seed, 8)];
    *word = '\0';
}

static void add_random_runs(struct tally *tally, char usual[][2 * TESTS + 3], unsigned count,
                            uint32_t noise, uint64_t *seed)
{
    for (unsigned i = 0; i < count; i++)
        add_run(tally, span_of(usual[unit_random(seed, 10) < noise ? 1 + unit_random(seed, 2) : 0]),
                SECOND_MS);
}

static void assert_green_loses_nothing(const struct grounds *g, const struct judgement *j)
{
    assert_true(g->head->runs > 0);
    assert_false(g->base->failures < g->base->runs && tally_always_fails(g->head));
    for (size_t i = 0; i < g->base->tests.count; i++) {
        const struct test *on_base = &g->base->tests.items[i];
        /* A name that only one of several runs gives is not told from a random one. */
        if (on_base->passes == 0 || (test_sightings(on_base) == 1 && g->base->runs > 1))
            continue;
        bool is_named = strlist_has(&j->tests.names[FATE_SKIPPED], on_base->name) ||
                        (strlist_has(&j->tests.names[FATE_REMOVED], on_base->name) &&
                         strcmp(on_base->name, "c") == 0 && g->head->stopped == 0);
        if (tests_find(&g->head->tests, on_base->name)->passes == 0 && !is_named)
            fail_msg("%s is lost, yet after %u + %u runs: %s", on_base->name, g->head->runs,
                     g->base->runs, wording_of(g, j));
    }
    if (tally_always_fails(g->head))
        assert_true(!g->base->remembered && g->base->failures >= 3);
}

static void assert_rules_hold(const struct grounds *g, const struct judgement *j)
{
    enum conclusion conclusion = conclusion_of_check(j->verdict, j->cause);
    if (conclusion == SUCCESS || conclusion == NEUTRAL)
        assert_green_loses_nothing(g, j);
    if (conclusion == FAILURE)
        assert_true(!g->base->remembered && g->base->runs >= 4 && g->head->runs >= 4);
}

/* The rules are checked after every round, since the review's time may end there. */
static enum conclusion play_at_random(const struct removals *removals, uint64_t *seed)
{
    char words[2][3][2 * TESTS + 3];
    for (size_t i = 0; i < 6; i++)
        random_word(seed, words[i / 3][i % 3]);
    if (unit_random(seed, 3) == 0)
        memcpy(words[0][0], words[1][0], sizeof words[0][0]);
    uint32_t noise = unit_random(seed, 2) * unit_random(seed, 6);

    const struct repeat_policy policy = {unit_random(seed, 30) * SECOND_MS, HOUR_MS};
    AUTO_TALLY head = {0};
    AUTO_TALLY base = {0};
    const struct grounds grounds = {&head, &base, removals, LIMIT_MS, unit_random(seed, 20) == 0,
                                    NULL};
    if (unit_random(seed, 4) == 0) {
        add_run(&base, span_of(unit_random(seed, 2) == 0 ? "Pabc." : "FAbc."), 0);
        base.remembered = true;
    }
    for (int round = 0;; round++) {
        assert_in_range(round, 0, 2 * ODDS_MOST_RUNS);
        AUTO_JUDGEMENT j = verdict_of(&grounds);
        assert_rules_hold(&grounds, &j);
        if (j.needs_fresh_base) {
            tally_release(&base);
            continue;
        }
        struct demand next = verdict_next(&grounds, &j, &policy);
        if (next.head + next.base == 0) {
            AUTO_FREE char *summary = wording_of(&grounds, &j);
            assert_true(summary[0] != '\0' && MAX_OF(head.runs, base.runs) <= ODDS_MOST_RUNS);
            return conclusion_of_check(j.verdict, j.cause);
        }
        add_random_runs(&head, words[0], next.head, noise, seed);
        add_random_runs(&base, words[1], next.base, noise, seed);
    }
}

TEST(nothing_lost_is_ever_green_and_nothing_is_blamed_without_base)
{
    AUTO(removals) removals = removing("tests/t", "c", "");
    uint64_t seed = 12;
    unsigned seen[FAILURE + 1] = {0};
    for (int i = 0; i < 20000; i++)
        seen[play_at_random(removals, &seed)]++;
    for (size_t i = 0; i < ARRAY_LEN(seen); i++)
        assert_true(seen[i] > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_is_compared_with_one_run_of_base),
        cmocka_unit_test(blame_takes_four_runs_on_each_side_however_slow),
        cmocka_unit_test(a_limit_that_only_the_change_hits_is_its_fault),
        cmocka_unit_test(a_lasting_trouble_that_base_shares_is_neutral),
        cmocka_unit_test(a_change_that_stops_the_tests_from_running_is_broken),
        cmocka_unit_test(already_failing_needs_proof_that_nothing_new_failed),
        cmocka_unit_test(an_exit_status_of_0_hides_no_test),
        cmocka_unit_test(tests_that_are_removed_or_skipped_or_named_at_random_are_no_fault),
        cmocka_unit_test(new_flakiness_is_sampled_on_base_too),
        cmocka_unit_test(what_looks_worse_is_not_green_for_want_of_runs),
        cmocka_unit_test(one_failure_on_base_is_no_excuse),
        cmocka_unit_test(a_memory_of_base_gives_neither_blame_nor_excuse),
        cmocka_unit_test(a_run_that_is_lost_counts_for_nobody),
        cmocka_unit_test(nothing_lost_is_ever_green_and_nothing_is_blamed_without_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
