#include "app/review/checks/verdict.h"

#include <math.h>

/* Runs of a side that are made whatever they cost, when the verdict needs them. */
#define LEAST_RUNS 2
/* Failures on head before base is worth preparing. */
#define STEADY_RUNS 3
/* The fewest runs on each side that meet BLAME_CHANCE. */
#define BLAME_RUNS 4
/* How often, at most, a check that fails at random may read as broken. */
#define BLAME_CHANCE 0.005

static bool always_passes(const struct tally *tally)
{
    return tally->runs > 0 && tally->failures == 0;
}

static bool always_fails(const struct tally *tally)
{
    return tally->runs > 0 && tally->failures == tally->runs && tally->shown.ending == END_FAILED;
}

/* "test 3" is another test on base, once one has been added or taken out before it. */
static bool may_have_moved(const struct tally *head, const struct tally *base, const char *name)
{
    return base->failures > 0 && tests_is_number(name) &&
           json_object_size(head->shown.tests.by_name) !=
               json_object_size(base->shown.tests.by_name);
}

enum verdict verdict_of_test(const struct tally *head, const struct tally *base, const char *name)
{
    struct test_count on_head = tally_test(head, name);
    struct test_count on_base = tally_test(base, name);
    if (on_head.failures == 0) {
        if (on_head.passes == 0)
            return VERDICT_NOT_RUN;
        return on_base.failures > 0 && on_base.passes == 0 ? VERDICT_FIXED : VERDICT_PASSED;
    }
    if (on_head.passes > 0 || (on_base.passes > 0 && on_base.failures > 0))
        return VERDICT_FLAKY;
    if (on_base.failures > 0)
        return VERDICT_ALREADY_FAILING;
    /* A name that comes and goes, as one with a random part does, proves nothing. */
    if (on_head.failures < head->runs)
        return VERDICT_NOT_RUN;
    if (may_have_moved(head, base, name))
        return VERDICT_FAILED;
    return base->runs > 0 && on_base.passes == base->runs ? VERDICT_BROKEN : VERDICT_FAILED;
}

void verdict_tests(const struct tally *head, const struct tally *base, enum verdict verdict,
                   struct strlist *names)
{
    AUTO_STRLIST failed = {0};
    tests_failed(verdict == VERDICT_FIXED ? &base->shown.tests : &head->shown.tests, &failed);
    for (size_t i = 0; i < failed.len; i++) {
        if (verdict_of_test(head, base, failed.items[i]) == verdict)
            strlist_add(names, failed.items[i]);
    }
}

static size_t count_tests(const struct tally *head, const struct tally *base, enum verdict verdict)
{
    AUTO_STRLIST names = {0};
    verdict_tests(head, base, verdict, &names);
    return names.len;
}

/* Every run failed, but each time for tests that also pass at other times. */
static bool only_flaky_tests(const struct tally *head, const struct tally *base)
{
    AUTO_STRLIST failed = {0};
    tests_failed(&head->shown.tests, &failed);
    return head->unexplained == 0 && count_tests(head, base, VERDICT_FLAKY) == failed.len;
}

/* Both sides are red, but head in a way that base is not. */
static bool fails_differently(const struct tally *head, const struct tally *base)
{
    return base->unexplained == 0 &&
           (head->unexplained == head->runs || count_tests(head, base, VERDICT_FAILED) > 0);
}

/* For a check that failed every time on head. */
static enum verdict whose_fault(const struct tally *head, const struct tally *base)
{
    /* A change that deletes the test script has broken the check. */
    if (head->shown.ending == END_CANNOT_START && !always_passes(base))
        return VERDICT_NOT_RUN;
    if (only_flaky_tests(head, base))
        return VERDICT_FLAKY;
    if (base->runs == 0 || base->shown.ending == END_CANNOT_START)
        return VERDICT_FAILED;
    if (always_passes(base) || count_tests(head, base, VERDICT_BROKEN) > 0)
        return VERDICT_BROKEN;
    if (!always_fails(base))
        return VERDICT_FLAKY;
    return fails_differently(head, base) ? VERDICT_FAILED : VERDICT_ALREADY_FAILING;
}

enum verdict verdict_of(const struct tally *head, const struct tally *base)
{
    if (head->runs == 0)
        return head->shown.ending == END_TIMED_OUT ? VERDICT_TIMED_OUT : VERDICT_NOT_RUN;
    if (head->failures == 0)
        return always_fails(base) ? VERDICT_FIXED : VERDICT_PASSED;
    if (head->failures < head->runs)
        return VERDICT_FLAKY;
    enum verdict verdict = whose_fault(head, base);
    return verdict == VERDICT_BROKEN && head->runs < LEAST_RUNS ? VERDICT_FAILED : verdict;
}

static const char *why_not_run(enum ending ending)
{
    switch (ending) {
    case END_CANNOT_START:
        return "a command that it needs is missing";
    case END_NO_MEMORY:
        return "the sandbox ran out of memory, which is our limit and not the change's fault "
               "(GLOVEBOX_SANDBOX_MEMORY)";
    case END_NO_DISK:
        return "the sandbox ran out of disk, which is our limit and not the change's fault "
               "(GLOVEBOX_SANDBOX_DISK)";
    default:
        return "its VM failed";
    }
}

static char *summarise_broken(const struct tally *head, const struct tally *base)
{
    if (base->failures == 0)
        return xasprintf("broken by this change: fails %u of %u, and passes %u of %u on base",
                         head->failures, head->runs, base->runs, base->runs);
    size_t count = count_tests(head, base, VERDICT_BROKEN);
    return xasprintf("broken by this change: %zu more %s, in a suite that was already failing",
                     count, count == 1 ? "test fails" : "tests fail");
}

static char *summarise_flaky(const struct tally *head, const struct tally *base)
{
    if (head->failures < head->runs)
        return xasprintf("flaky: fails %u of %u", head->failures, head->runs);
    if (base->failures > 0 && base->failures < base->runs)
        return xasprintf("flaky: fails %u of %u, and %u of %u on base", head->failures, head->runs,
                         base->failures, base->runs);
    return xasprintf("flaky: fails %u of %u, in tests that also pass at times", head->failures,
                     head->runs);
}

static const char *why_nobody_is_blamed(const struct tally *head, const struct tally *base)
{
    if (base->runs == 0 || base->shown.ending == END_CANNOT_START)
        return "cannot run on base";
    if (whose_fault(head, base) == VERDICT_BROKEN)
        return "could not be repeated";
    return "base fails too but in other tests";
}

char *verdict_summary(const struct tally *head, const struct tally *base)
{
    switch (verdict_of(head, base)) {
    case VERDICT_PASSED:
        return xstrdup("passed");
    case VERDICT_BROKEN:
        return summarise_broken(head, base);
    case VERDICT_ALREADY_FAILING:
        return xasprintf("already failing: fails on base too%s",
                         base->unexplained == 0
                             ? ""
                             : ", and names no tests there, so a new failure would not show");
    case VERDICT_FIXED:
        return xstrdup("fixed by this change: fails on base");
    case VERDICT_FLAKY:
        return summarise_flaky(head, base);
    case VERDICT_FAILED:
        return xasprintf("fails, and %s, so nobody is blamed", why_nobody_is_blamed(head, base));
    case VERDICT_TIMED_OUT:
        return xasprintf("timed out after %lld s", (long long)(head->shown.duration_ms / 1000));
    default:
        return xasprintf("not run: %s", why_not_run(head->shown.ending));
    }
}

/* How many of the runs that are missing to `target` there is time for. */
static unsigned more(const struct tally *tally, unsigned target, const struct repeat_policy *policy)
{
    int64_t each_ms = MAX_OF(tally->last_ms, 1);
    /* The agents come after us, so leave them at least as much as a run takes. */
    if (tally->halted || tally->runs >= target || each_ms > policy->left_ms / 2)
        return 0;
    int64_t affordable =
        (MIN_OF(policy->budget_ms - tally->spent_ms, policy->left_ms / 2)) / each_ms;
    int64_t owed = LEAST_RUNS - (int64_t)tally->runs;
    return (unsigned)MIN_OF(MAX_OF(MAX_OF(affordable, owed), 0), target - tally->runs);
}

/* A check that fails with chance p on both sides gives n failures on head and m
 * passes on base with chance p^n (1-p)^m. That is greatest at p = n / (n+m). */
static double worst_chance(unsigned n, unsigned m)
{
    double p = (double)n / (n + m);
    return pow(p, n) * pow(1 - p, m);
}

static unsigned head_runs_to_blame(unsigned base_runs)
{
    unsigned runs = BLAME_RUNS;
    while (runs < VERDICT_MAX_RUNS && worst_chance(runs, base_runs) > BLAME_CHANCE)
        runs++;
    return runs;
}

static struct demand next_when_failing(const struct tally *head, const struct tally *base,
                                       const struct repeat_policy *policy)
{
    bool starts = head->shown.ending != END_CANNOT_START;
    unsigned repeats = starts ? more(head, STEADY_RUNS, policy) : 0;
    if (repeats > 0)
        return (struct demand){.head = repeats};
    if (tally_untried(base))
        return (struct demand){.base = 1};
    if (whose_fault(head, base) != VERDICT_BROKEN)
        return (struct demand){0};
    /* Where base is too slow to repeat, more runs of head make up for it. */
    unsigned on_base = more(base, BLAME_RUNS, policy);
    return (struct demand){more(head, head_runs_to_blame(base->runs + on_base), policy), on_base};
}

struct demand verdict_next(const struct tally *head, const struct tally *base,
                           const struct repeat_policy *policy)
{
    /* Only base can tell whether a refused name is new. */
    bool compare = tally_untried(base) && (policy->touches_tests || head->shown.refused.len > 0);
    if (head->runs == 0)
        return (struct demand){.head = tally_untried(head), .base = compare};
    if (head->failures == head->runs)
        return next_when_failing(head, base, policy);
    if (head->failures > 0)
        return (struct demand){.head = more(head, VERDICT_MAX_RUNS, policy), .base = compare};
    if (always_fails(base))
        return (struct demand){more(head, LEAST_RUNS, policy), more(base, LEAST_RUNS, policy)};
    return (struct demand){.base = compare};
}
