#include "app/review/checks/check.h"

#include <stdlib.h>

#include "app/review/checks/narrow.h"
#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "base/thread.h"

#define MAX_REPORTED_TESTS 50

enum narrowing { NARROWING_UNTRIED, NARROWING_WORKS, NARROWING_OFF };

/* Runs that are made side by side: those of head, then those of base. */
struct round {
    const struct check_context *context;
    const struct check *check;
    struct demand demand;
    const struct tests *only;
    struct trial trials[2 * VERDICT_MAX_RUNS];
};

void check_release(struct check *check)
{
    tally_release(&check->head);
    tally_release(&check->base);
    free(check->obstacle);
}

static void run_trial(void *context, size_t index)
{
    struct round *round = context;
    const struct check *check = round->check;
    enum side side = index < round->demand.head ? SIDE_HEAD : SIDE_BASE;
    const struct prepared *prepared = sides_prepare(round->context->sides, side);
    struct trial *trial = &round->trials[index];
    if (!prepared_is_sound(prepared)) {
        trial->ending = END_NO_VM;
        return;
    }
    /* Base always runs whole. Its results are cached, and head chose the names. */
    const struct tests *only = side == SIDE_HEAD ? round->only : NULL;
    AUTO_FREE char *purpose =
        xasprintf("%s:%s", side == SIDE_HEAD ? "check" : "base-check", check->name);
    trial_check_in_child(round->context->review, prepared->snapshot, purpose, check->command, only,
                         trial);
}

static bool can_narrow(const struct tally *head)
{
    AUTO_FREE char *selection = narrow_to_failures(&head->shown.tests);
    return selection != NULL && head->unexplained == 0;
}

static bool narrowing_holds(const struct round *round, enum narrowing so_far)
{
    size_t count = round->demand.head;
    return narrow_is_faithful(round->trials, count) &&
           (so_far == NARROWING_WORKS || narrow_failures_recur(round->only, round->trials, count));
}

static void run_round(const struct check_context *context, struct check *check,
                      struct demand demand, enum narrowing *narrowing)
{
    struct round round = {.context = context, .check = check, .demand = demand};
    if (demand.head > 0 && *narrowing != NARROWING_OFF && can_narrow(&check->head))
        round.only = &check->head.shown.tests;
    size_t count = demand.head + demand.base;
    thread_for_each(count, count, run_trial, &round);

    if (round.only != NULL)
        *narrowing = narrowing_holds(&round, *narrowing) ? NARROWING_WORKS : NARROWING_OFF;
    bool head_counts = round.only == NULL || *narrowing == NARROWING_WORKS;
    for (size_t i = 0; i < count; i++) {
        if (i >= demand.head)
            tally_add(&check->base, &round.trials[i]);
        else if (head_counts)
            tally_add(&check->head, &round.trials[i]);
        trial_release(&round.trials[i]);
    }
}

static struct demand next_demand(const struct check_context *context, const struct check *check)
{
    const struct repeat_policy policy = {
        .touches_tests = context->touches_tests,
        .budget_ms = context->repeat_budget_ms,
        .left_ms = deadline_left_ms(context->review->by),
    };
    return verdict_next(&check->head, &check->base, &policy);
}

void check_run(const struct check_context *context, struct check *check)
{
    struct record *record = context->review->record;
    base_cache_load(context->cache, "check", check->command, &check->base);
    unsigned remembered_runs = check->base.runs;
    enum narrowing narrowing = NARROWING_UNTRIED;
    for (struct demand demand = next_demand(context, check); demand.head + demand.base > 0;
         demand = next_demand(context, check)) {
        const char *where = demand.base == 0 ? "head" : demand.head == 0 ? "base" : "head and base";
        bool first = tally_untried(demand.head > 0 ? &check->head : &check->base);
        record_progress(record, "%s %s on %s", first ? "Running" : "Repeating", check->name, where);
        run_round(context, check, demand, &narrowing);
    }
    if (check->base.runs > remembered_runs)
        base_cache_store(context->cache, "check", check->command, &check->base);
    else
        check->base_remembered = remembered_runs > 0;
}

enum verdict check_verdict(const struct check *check)
{
    return verdict_of(&check->head, &check->base);
}

char *check_summary(const struct check *check)
{
    if (check->obstacle != NULL)
        return xasprintf("not run: %s", check->obstacle);
    return verdict_summary(&check->head, &check->base);
}

static struct strlist tests_with(const struct check *check, enum verdict verdict)
{
    AUTO_STRLIST names = {0};
    struct strlist first = {0};
    verdict_tests(&check->head, &check->base, verdict, &names);
    for (size_t i = 0; i < MIN_OF(names.len, MAX_REPORTED_TESTS); i++)
        strlist_add(&first, names.items[i]);
    return first;
}

void check_report(const struct check *check, struct report *report)
{
    struct check_result *result = ARRAY_PUSH(report->checks, report->check_count);
    *result = (struct check_result){
        .name = xstrdup(check->name),
        .command = xstrdup(check->command),
        .verdict = check_verdict(check),
        .summary = check_summary(check),
        .head = tally_report(&check->head),
        .tests.broken = tests_with(check, VERDICT_BROKEN),
        .tests.already_failing = tests_with(check, VERDICT_ALREADY_FAILING),
        .tests.fixed = tests_with(check, VERDICT_FIXED),
        .tests.flaky = tests_with(check, VERDICT_FLAKY),
        .tests.failed = tests_with(check, VERDICT_FAILED),
    };
    if (tally_untried(&check->base) || check->base.shown.ending == END_NO_VM)
        return;
    result->base = xcalloc(1, sizeof *result->base);
    *result->base = tally_report(&check->base);
    result->base->cached = check->base_remembered;
}
