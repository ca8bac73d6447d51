#include "app/review/checks/check.h"

#include <stdlib.h>

#include "app/review/checks/wording.h"
#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "base/thread.h"

#define MAX_SHOWN_TESTS 3
#define MAX_TEST_OUTPUT_BYTES (32 * KIB)

/* Runs that are made side by side. */
struct round {
    const struct check_context *context;
    struct check *check;
    struct demand demand;
    int64_t head_limit_ms;
    pthread_mutex_t lock; /* over the check's tallies */
};

void check_release(struct check *check)
{
    tally_release(&check->head);
    tally_release(&check->base);
    judgement_release(&check->judgement);
    free(check->summary);
}

/* The sides take turns, so that a busy spell of the host falls on both. */
static enum side side_of(struct demand demand, size_t index)
{
    if (index < 2 * (size_t)MIN_OF(demand.head, demand.base))
        return index % 2 == 0 ? SIDE_HEAD : SIDE_BASE;
    return demand.head > demand.base ? SIDE_HEAD : SIDE_BASE;
}

static void run_trial(void *context, size_t index)
{
    struct round *round = context;
    struct check *check = round->check;
    enum side side = side_of(round->demand, index);
    int64_t limit_ms = side == SIDE_HEAD ? round->head_limit_ms : 0;
    AUTO_TRIAL trial = {0};
    if (check->planned != NULL)
        sides_run_check(round->context->sides, side, check->planned, limit_ms, &trial);
    else
        sides_run_step(round->context->sides, side, check->step, limit_ms, &trial);

    LOCKED(&round->lock);
    tally_add(side == SIDE_HEAD ? &check->head : &check->base, &trial);
}

static struct grounds grounds_of(const struct check_context *context, const struct check *check)
{
    return (struct grounds){
        .head = &check->head,
        .base = &check->base,
        .removals = context->removals,
        .limit_ms = context->review->config->timeout_ms,
        .refused_anew = check->refused_in_setup || check->lacks != NULL ||
                        tally_refused_anew(&check->head, &check->base),
        .lacks = check->lacks,
    };
}

/* Judges the runs so far, and returns those to make next. */
static struct demand judge(const struct check_context *context, struct check *check)
{
    struct grounds grounds = grounds_of(context, check);
    judgement_release(&check->judgement);
    check->judgement = verdict_of(&grounds);
    if (check->judgement.needs_fresh_base) {
        tally_release(&check->base);
        return (struct demand){.base = 1};
    }
    const struct repeat_policy policy = {
        .budget_ms = context->repeat_budget_ms,
        .left_ms = deadline_left_ms(context->review->by),
    };
    return verdict_next(&grounds, &check->judgement, &policy);
}

static void run_round(const struct check_context *context, struct check *check,
                      struct demand demand)
{
    const char *where = demand.base == 0 ? "head" : demand.head == 0 ? "base" : "head and base";
    bool first = (demand.head > 0 ? check->head.runs : check->base.runs) == 0;
    record_progress(context->review->record, "%s %s on %s", first ? "Running" : "Repeating",
                    check->name, where);

    struct grounds grounds = grounds_of(context, check);
    struct round round = {context, check, demand, verdict_head_limit_ms(&grounds),
                          PTHREAD_MUTEX_INITIALIZER};
    size_t count = demand.head + demand.base;
    thread_for_each(count, count, run_trial, &round);
}

void check_run(const struct check_context *context, struct check *check)
{
    for (struct demand next = judge(context, check); next.head + next.base > 0;
         next = judge(context, check))
        run_round(context, check, next);

    struct grounds grounds = grounds_of(context, check);
    check->summary = wording_of(&grounds, &check->judgement);
    if (check->judgement.verdict == VERDICT_BROKEN)
        record_broken(context->review->record, check->name);
    if (check->planned != NULL && !check->base.remembered)
        base_cache_store(context->cache, "check", check->command, &check->base);

    /* A review has many checks, and each may have named a great many tests. */
    tests_keep_failures(&check->head.tests);
    tests_keep_failures(&check->base.tests);
}

void check_rule_out(struct check *check, enum cause cause, const char *why)
{
    tally_release(&check->base);
    check->judgement = (struct judgement){.verdict = VERDICT_NOT_RUN, .cause = cause};
    check->summary = xasprintf("not run: %s", why);
}

static void add_names(struct strlist *out, const struct check *check, enum fate fate)
{
    const struct strlist *names = &check->judgement.tests.names[fate];
    for (size_t i = 0; i < names->len; i++)
        strlist_add(out, names->items[i]);
}

static struct check_tests tests_of(const struct check *check)
{
    struct check_tests tests = {0};
    bool is_broken = check->judgement.verdict == VERDICT_BROKEN;
    add_names(is_broken ? &tests.broken : &tests.failed, check, FATE_BROKEN);
    add_names(&tests.already_failing, check, FATE_ALREADY_FAILING);
    add_names(&tests.fixed, check, FATE_FIXED);
    add_names(&tests.flaky, check, FATE_FLAKY);
    add_names(&tests.failed, check, FATE_SUSPECT);
    add_names(&tests.failed, check, FATE_NEW_FAILURE);
    add_names(&tests.removed, check, FATE_REMOVED);
    add_names(&tests.skipped, check, FATE_SKIPPED);
    /* All of them are missing where the tests no longer compile, and that is no news. */
    if (!is_broken || check->head.empty == 0)
        add_names(&tests.missing, check, FATE_MISSING);
    return tests;
}

/* What the tests that matter most printed, or NULL. */
static char *test_output_of(const struct check *check, const struct check_tests *tests)
{
    const struct strlist *lists[] = {&tests->broken, &tests->failed, &tests->flaky};
    AUTO_BUF out = BUF_INIT(MAX_TEST_OUTPUT_BYTES);
    for (size_t l = 0; l < ARRAY_LEN(lists) && out.len == 0; l++) {
        for (size_t i = 0; i < MIN_OF(lists[l]->len, MAX_SHOWN_TESTS); i++) {
            const struct test *test = tests_find(&check->head.tests, lists[l]->items[i]);
            if (test->output != NULL)
                buf_addf(&out, "%s--- %s\n%s", out.len > 0 ? "\n" : "", test->name, test->output);
        }
    }
    return out.len == 0 ? NULL : span_dup(buf_span(&out));
}

void check_report(const struct check *check, struct report *report)
{
    struct check_result *result = ARRAY_PUSH(report->checks, report->check_count);
    *result = (struct check_result){
        .name = xstrdup(check->name),
        .command = xstrdup(check->command),
        .step = check->planned == NULL,
        .verdict = check->judgement.verdict,
        .cause = check->judgement.cause,
        .summary = xstrdup(check->summary),
        .head = tally_report(&check->head),
        .tests = tests_of(check),
    };
    result->test_output = test_output_of(check, &result->tests);
    if (check->base.runs == 0)
        return;
    result->base = xcalloc(1, sizeof *result->base);
    *result->base = tally_report(&check->base);
}
