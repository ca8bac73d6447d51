#include "app/review/checks/verdict.h"

#include <string.h>

/* Failures on base before they excuse one on head. */
#define EXCUSE_RUNS 3
/* Runs that show a result to be no accident, where nobody is blamed or excused by it. */
#define SECOND_LOOK 2
/* A repeat of a hang is given this many times what base takes, and at least a minute. */
#define HANG_FACTOR 5
/* More output than this, or a test's name in it, is more than npm or make say by themselves. */
#define BANNER_BYTES 500
#define NAMES_LOOKED_FOR 20
#define LEAST_NAME_BYTES 4

void judgement_release(struct judgement *judgement)
{
    comparison_release(&judgement->tests);
}

static void decide(struct judgement *j, enum verdict verdict, enum cause cause)
{
    j->verdict = verdict;
    j->cause = cause;
}

static void need(struct judgement *j, unsigned head, unsigned base)
{
    j->needed.head = MAX_OF(j->needed.head, head);
    j->needed.base = MAX_OF(j->needed.base, base);
}

static void want(struct judgement *j, unsigned needed, unsigned wanted)
{
    need(j, needed, needed);
    j->wanted = MAX_OF(j->wanted, wanted);
}

/* Why a side has fewer runs than a verdict needs. */
static enum cause why_too_few(const struct grounds *g)
{
    if (g->head->halt.ending == END_LOST || g->base->halt.ending == END_LOST)
        return CAUSE_OUTAGE;
    return g->base->halt.ending == END_BLOCKED ? CAUSE_NO_BASE : CAUSE_TOO_FEW_RUNS;
}

static bool base_is_well_in_time(const struct grounds *g)
{
    return g->base->runs > 0 && g->base->longest_ms <= g->limit_ms / 2;
}

static enum cause cause_of_ending(enum ending ending, enum cause otherwise)
{
    switch (ending) {
    case END_TIMED_OUT:
        return CAUSE_HANGS;
    case END_NO_MEMORY:
        return CAUSE_MEMORY;
    case END_NO_DISK:
        return CAUSE_DISK;
    case END_CRASHED:
        return CAUSE_CRASHES;
    default:
        return otherwise;
    }
}

static bool weigh(const struct grounds *g, struct judgement *j, unsigned on_head, unsigned on_base)
{
    struct odds odds = {on_head, g->head->runs, on_base, g->base->runs};
    want(j, odds_runs_needed(odds), odds_runs_wanted(odds));
    return odds_lay_blame(odds);
}

/* Runs that failed before their end. If base's runner closes its report, so must head's. */
static unsigned unfinished(const struct tally *tally, const struct tally *base)
{
    unsigned unclosed = tally->runs - tally->whole - tally->damaged;
    return MIN_OF(base->whole == base->runs ? unclosed : tally->stopped, tally->failures);
}

/* It passes, and prints what may be the results of a runner that we cannot read. */
static bool may_have_run_tests(const struct tally *head, const struct tally *base)
{
    struct span output = span_of(head->shown.output);
    if (head->failures > 0 || head->shown.results.state != RESULTS_NONE)
        return false;
    for (size_t i = 0; i < MIN_OF(base->tests.count, NAMES_LOOKED_FOR); i++) {
        AUTO_FREE char *name = span_dup(test_own_name(base->tests.items[i].name));
        if (strlen(name) >= LEAST_NAME_BYTES && span_contains(output, name))
            return true;
    }
    return output.len > BANNER_BYTES;
}

/* How head is worse than chance explains, or CAUSE_NONE. */
static enum cause find_fault(const struct grounds *g, struct judgement *j)
{
    const struct tally *head = g->head;
    const struct tally *base = g->base;
    enum ending ending = head->shown.ending;
    want(j, j->tests.runs_needed, j->tests.runs_wanted);
    if (weigh(g, j, head->failures, base->failures))
        return tally_always_fails(head) ? cause_of_ending(ending, CAUSE_FAILS) : CAUSE_NEWLY_FLAKY;
    if (j->tests.counts[FATE_BROKEN] > 0)
        return j->tests.only_by_chance ? CAUSE_NEWLY_FLAKY : CAUSE_FAILS;

    /* Base is red, or head is green, so the exit status tells nothing. */
    if (head->failures > 0 && !tally_always_fails(base))
        return CAUSE_NONE;
    if (comparison_lacks_tests(&j->tests) &&
        weigh(g, j, unfinished(head, base), unfinished(base, base)))
        return cause_of_ending(ending, CAUSE_CRASHES);
    if (base->most_tests > 0 && !may_have_run_tests(head, base) &&
        weigh(g, j, head->empty, base->empty + base->damaged))
        return cause_of_ending(ending, CAUSE_NO_TESTS);
    return CAUSE_NONE;
}

static void blame(const struct grounds *g, struct judgement *j, enum cause fault)
{
    if (g->refused_anew && g->head->failures > 0)
        decide(j, VERDICT_NOT_RUN, CAUSE_REFUSED);
    else if (g->head->shown.ending == END_TIMED_OUT && !base_is_well_in_time(g))
        decide(j, VERDICT_TIMED_OUT, CAUSE_NEAR_LIMIT);
    else
        decide(j, VERDICT_BROKEN, fault);
}

/* The verdict of a check that never passes, where it is neither blamed nor excused. */
static enum verdict verdict_of_ending(enum ending ending)
{
    if (ending == END_TIMED_OUT)
        return VERDICT_TIMED_OUT;
    return ending == END_FAILED || ending == END_PASSED ? VERDICT_FAILED : VERDICT_NOT_RUN;
}

static void withhold(const struct grounds *g, struct judgement *j, enum cause cause)
{
    decide(j, verdict_of_ending(g->head->shown.ending), cause);
}

/* Two reports that both fall short of proof, and in the same way. */
static bool fail_alike(const struct tally *head, const struct tally *base)
{
    return head->shown.ending == base->shown.ending && base->explained == 0 &&
           head->explained == 0 && head->shown.results.state == base->shown.results.state &&
           head->shown.results.any_failed == base->shown.results.any_failed;
}

/* The same tests fail, so another exit status means that something else does too. */
static bool ends_differently(const struct grounds *g, const struct judgement *j)
{
    size_t failing_on_base = 0;
    for (size_t i = 0; i < g->base->tests.count; i++)
        failing_on_base +=
            g->base->tests.items[i].failures > 0 && !g->base->tests.items[i].is_group;
    return g->head->shown.exit_code != g->base->shown.exit_code &&
           j->tests.counts[FATE_ALREADY_FAILING] == failing_on_base;
}

static void judge_red_on_both(const struct grounds *g, struct judgement *j)
{
    const struct tally *head = g->head;
    const struct tally *base = g->base;
    const size_t *counts = j->tests.counts;
    if (base->runs < EXCUSE_RUNS)
        withhold(g, j, why_too_few(g));
    else if (counts[FATE_NEW_FAILURE] > 0)
        withhold(g, j, base->explained > 0 ? CAUSE_NEW_FAILURES : CAUSE_NO_BASE);
    else if (head->explained > 0 && base->explained > 0 && ends_differently(g, j))
        withhold(g, j, CAUSE_NO_BASE);
    else if (head->explained > 0 && base->explained > 0 && head->shown.left_work)
        withhold(g, j, base->shown.left_work ? CAUSE_SHARED : CAUSE_NO_BASE);
    else if (head->explained > 0 && base->explained > 0)
        decide(j, counts[FATE_ALREADY_FAILING] > 0 ? VERDICT_ALREADY_FAILING : VERDICT_FLAKY,
               CAUSE_NONE);
    else if (fail_alike(head, base))
        withhold(g, j, CAUSE_SHARED);
    else
        withhold(g, j, base->explained > 0 ? CAUSE_UNACCOUNTED : CAUSE_NO_BASE);
}

static bool says_it_has_no_tests(const struct tally *tally)
{
    return tally->whole == tally->runs && tally->empty == tally->runs &&
           (tally->tests.count == 0 || tally->most_tests > 0);
}

static void judge_green(const struct grounds *g, struct judgement *j)
{
    if (says_it_has_no_tests(g->head))
        decide(j, VERDICT_NOT_RUN, CAUSE_SHARED);
    else if (g->head->failures > 0)
        decide(j, VERDICT_FLAKY, CAUSE_NONE);
    else
        decide(j, tally_always_fails(g->base) ? VERDICT_FIXED : VERDICT_PASSED, CAUSE_NONE);
    if (j->verdict == VERDICT_FIXED)
        need(j, SECOND_LOOK, g->base->remembered ? 0 : SECOND_LOOK);
}

static void judge_without_base(const struct grounds *g, struct judgement *j)
{
    if (g->head->failures > 0)
        need(j, SECOND_LOOK, 1);
    if (tally_always_fails(g->head)) {
        withhold(g, j, why_too_few(g));
        return;
    }
    judge_green(g, j);
    /* A base that does not build has no tests to lose. */
    if (g->base->halt.ending != END_BLOCKED || j->verdict != VERDICT_PASSED)
        j->cause = why_too_few(g);
}

/* Head looks worse, and has not had the runs that could show it to be. */
static bool sampling_is_unfinished(const struct grounds *g, const struct judgement *j)
{
    bool is_owed = g->head->runs < j->needed.head || g->base->runs < j->needed.base;
    return j->wanted > 0 && (is_owed || why_too_few(g) == CAUSE_OUTAGE);
}

static void judge_both(const struct grounds *g, struct judgement *j)
{
    const struct tally *head = g->head;
    const struct tally *base = g->base;
    if (g->refused_anew && tally_always_fails(head) && base->failures == 0) {
        decide(j, VERDICT_NOT_RUN, CAUSE_REFUSED);
        return;
    }
    enum cause fault = find_fault(g, j);
    if (fault != CAUSE_NONE) {
        j->needed = (struct demand){0};
        j->wanted = 0;
        blame(g, j, fault);
        return;
    }

    bool lacks_tests = comparison_lacks_tests(&j->tests);
    if (lacks_tests || j->tests.counts[FATE_NEW_FAILURE] > 0)
        need(j, SECOND_LOOK, SECOND_LOOK);
    if (tally_always_fails(head))
        need(j, 1, EXCUSE_RUNS);

    bool lost_all_tests = head->empty == head->runs && base->empty + base->damaged < base->runs;
    if (j->tests.counts[FATE_SUSPECT] > 0 || sampling_is_unfinished(g, j) ||
        (tally_always_fails(head) && !tally_always_fails(base)))
        withhold(g, j, why_too_few(g));
    else if (lacks_tests || (lost_all_tests && head->failures == 0))
        withhold(g, j, CAUSE_UNACCOUNTED);
    else if (tally_always_fails(head))
        judge_red_on_both(g, j);
    else
        judge_green(g, j);
}

/* What is remembered may be out of date, so it can only agree that all is well. */
static bool memory_suffices(const struct grounds *g, const struct judgement *j)
{
    return (j->verdict == VERDICT_PASSED || j->verdict == VERDICT_FIXED) && j->wanted == 0 &&
           !tally_refused_anew(g->head, g->base);
}

struct judgement verdict_of(const struct grounds *g)
{
    struct judgement j = {.needed = {1, 1}};
    j.tests = comparison_of(g->head, g->base, g->removals);
    if (g->head->runs == 0) {
        decide(&j, VERDICT_NOT_RUN,
               g->head->halt.ending == END_LOST ? CAUSE_OUTAGE : CAUSE_TOO_FEW_RUNS);
        j.needed.base = !tally_is_halted(g->head);
        return j;
    }
    if (g->base->runs == 0)
        judge_without_base(g, &j);
    else
        judge_both(g, &j);

    j.needs_fresh_base = g->base->remembered && !memory_suffices(g, &j);
    if (j.needs_fresh_base)
        withhold(g, &j, CAUSE_TOO_FEW_RUNS);
    return j;
}

int64_t verdict_head_limit_ms(const struct grounds *g)
{
    const struct tally *head = g->head;
    if (head->shown.ending != END_TIMED_OUT || !tally_always_fails(head) ||
        !base_is_well_in_time(g) || g->base->remembered)
        return g->limit_ms;
    return MIN_OF(g->limit_ms, MAX_OF(HANG_FACTOR * g->base->longest_ms, MINUTE_MS));
}

/* How many of the runs that a side lacks there is time for. */
static unsigned more(const struct tally *tally, int64_t each_ms, unsigned needed, unsigned wanted,
                     const struct repeat_policy *policy)
{
    each_ms = MAX_OF(each_ms, 1);
    /* The agents come after us, so leave them at least as much as a run takes. */
    if (tally_is_halted(tally) || tally->remembered || each_ms > policy->left_ms / 2)
        return 0;
    if (tally->runs < needed)
        return needed - tally->runs;
    int64_t affordable = MIN_OF(policy->budget_ms - tally->spent_ms, policy->left_ms / 2) / each_ms;
    return (unsigned)MAX_OF(MIN_OF(affordable, (int64_t)wanted - tally->runs), 0);
}

struct demand verdict_next(const struct grounds *g, const struct judgement *j,
                           const struct repeat_policy *policy)
{
    int64_t head_ms = MIN_OF(g->head->longest_ms, verdict_head_limit_ms(g));
    bool is_owed = g->head->runs < j->needed.head || g->base->runs < j->needed.base;
    unsigned wanted = is_owed ? 0 : j->wanted;
    struct demand next = {more(g->head, head_ms, j->needed.head, wanted, policy),
                          more(g->base, g->base->longest_ms, j->needed.base, wanted, policy)};

    /* Each look at the odds is another chance of a false alarm, so both sides keep in step. */
    if (!is_owed) {
        unsigned reach = MIN_OF(g->head->runs + next.head, g->base->runs + next.base);
        next.head = reach > g->head->runs ? reach - g->head->runs : 0;
        next.base = reach > g->base->runs ? reach - g->base->runs : 0;
    }
    return next;
}
