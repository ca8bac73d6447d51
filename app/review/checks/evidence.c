#include "app/review/checks/evidence.h"

#include <stdlib.h>

#include "app/review/checks/describe.h"
#include "app/review/checks/egress.h"
#include "app/review/checks/new_tests.h"
#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "app/review/observations/supply.h"
#include "app/review/plan/survey.h"
#include "app/review/repo/reader.h"
#include "base/thread.h"

/* The sandbox decides how many VMs really run. This only bounds the threads. */
#define CHECKS_AT_ONCE 16

struct evidence {
    const struct review *review;
    struct plan plan;
    struct strlist gaps;
    struct change_shape shape;
    struct base_cache *cache;
    struct check_context context;

    struct check *checks; /* one for each of the plan's */
    struct transplant *transplants;
    size_t transplant_count;

    pthread_mutex_t lock; /* over `results`, which evidence_run_checks() sets */
    struct report *results;
};

void evidence_free(struct evidence *evidence)
{
    if (evidence == NULL)
        return;
    for (size_t i = 0; i < evidence->transplant_count; i++)
        trial_release(&evidence->transplants[i].trial);
    for (size_t i = 0; evidence->checks != NULL && i < evidence->plan.check_count; i++)
        check_release(&evidence->checks[i]);
    free(evidence->transplants);
    free(evidence->checks);
    report_free(evidence->results);
    sides_free(evidence->context.sides);
    base_cache_free(evidence->cache);
    strlist_release(&evidence->shape.test_files);
    strlist_release(&evidence->shape.gone_files);
    strlist_release(&evidence->gaps);
    plan_release(&evidence->plan);
    pthread_mutex_destroy(&evidence->lock);
    free(evidence);
}

static void list_checks(struct evidence *evidence)
{
    const struct change_shape *shape = &evidence->shape;
    evidence->checks = xcalloc(evidence->plan.check_count + 1, sizeof *evidence->checks);
    for (size_t i = 0; i < evidence->plan.check_count; i++) {
        const struct planned_check *planned = &evidence->plan.checks[i];
        struct check *check = &evidence->checks[i];
        *check = (struct check){.name = planned->name, .command = planned->command};
        if (planned->missing_tool != NULL)
            check->obstacle = xasprintf("the image lacks %s", planned->missing_tool);
        else if (shape->test_files.len > 0 && shape->touches_code &&
                 new_tests_suits(&evidence->plan, planned))
            ARRAY_PUSH(evidence->transplants, evidence->transplant_count)->check = check;
    }
}

static void prepare_side(void *context, size_t index)
{
    sides_prepare(context, index == 0 ? SIDE_HEAD : SIDE_BASE);
}

bool evidence_prepare(const struct review *review, struct evidence **out, struct error *err)
{
    AUTO(evidence) evidence = xcalloc(1, sizeof *evidence);
    evidence->review = review;
    pthread_mutex_init(&evidence->lock, NULL);
    if (!survey_plan(review, &evidence->plan, &evidence->gaps, err))
        return false;
    for (size_t i = 0; i < evidence->gaps.len; i++)
        record_note(review->record, "%s", evidence->gaps.items[i]);

    change_shape_of(review->diff, &evidence->shape);
    list_checks(evidence);
    evidence->cache =
        base_cache_new(review, &evidence->plan,
                       settings_number(review->settings, "REVIEW_BASE_CACHE_HOURS") * HOUR_MS);
    evidence->context = (struct check_context){
        .review = review,
        .sides = sides_new(review, &evidence->plan, evidence->cache),
        .cache = evidence->cache,
        .touches_tests = evidence->shape.touches_tests,
        .repeat_budget_ms = settings_number(review->settings, "REVIEW_REPEAT_SECONDS") * SECOND_MS,
    };

    /* Where base is sure to be needed, nobody should wait for it afterwards. */
    bool both = evidence->transplant_count > 0 && review->request->kind == REQUEST_REVIEW;
    thread_for_each(both ? 2 : 1, 2, prepare_side, evidence->context.sides);
    const struct prepared *head = sides_prepare(evidence->context.sides, SIDE_HEAD);
    if (head->snapshot == NULL) {
        *err = head->failure;
        return false;
    }
    *out = TAKE(evidence);
    return true;
}

static void run_task(void *context, size_t index)
{
    struct evidence *evidence = context;
    size_t checks = evidence->plan.check_count;
    if (index >= checks)
        new_tests_run(&evidence->context, &evidence->plan, &evidence->shape,
                      &evidence->transplants[index - checks]);
    else if (evidence->checks[index].obstacle == NULL)
        check_run(&evidence->context, &evidence->checks[index]);
}

static void block_checks(struct evidence *evidence, enum step step)
{
    for (size_t i = 0; i < evidence->plan.check_count; i++) {
        struct check *check = &evidence->checks[i];
        if (check->obstacle == NULL)
            check->obstacle = xasprintf("%s failed", step_name(step));
    }
}

/* Base's steps matter only if one failed on head, or a name was refused there. */
static const struct prepared *base_for_comparison(struct evidence *evidence,
                                                  const struct prepared *head)
{
    static const struct prepared untried = {0};
    /* A registry that is down now would fail on base too, whatever is remembered. */
    if (head->stopped_at == STEP_SETUP && head->steps[STEP_SETUP].failures > 0)
        return sides_prepare(evidence->context.sides, SIDE_BASE);
    bool needed = false;
    for (size_t i = 0; i < STEP_COUNT; i++) {
        const struct tally *step = &head->steps[i];
        needed |= (i == head->stopped_at && step->failures > 0) || step->shown.refused.len > 0;
    }
    for (size_t i = 0; i < evidence->plan.check_count; i++)
        needed |= evidence->checks[i].head.shown.refused.len > 0;
    const struct prepared *base = needed ? sides_base_steps(evidence->context.sides)
                                         : sides_peek(evidence->context.sides, SIDE_BASE);
    return base != NULL ? base : &untried;
}

static void add_check(const struct evidence *evidence, const struct check *check,
                      struct report *results)
{
    AUTO_FREE char *summary = check_summary(check);
    record_progress(evidence->review->record, "%s: %s", check->name, summary);
    if (check_verdict(check) == VERDICT_NOT_RUN)
        record_skipped(evidence->review->record, "The check `%s` was %s.", check->name, summary);
    if (check_verdict(check) == VERDICT_NOT_RUN && check->head.shown.ending == END_CANNOT_START)
        record_note(evidence->review->record,
                    "The output of `%s` names the missing command. Install it in `setup`, or name "
                    "an `image` that has it, in .github/glovebox.yml.",
                    check->name);
    check_report(check, results);
}

static void add_failed_steps(const struct evidence *evidence, const struct prepared *head,
                             const struct prepared *base, struct report *results)
{
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (step != head->stopped_at && head->steps[step].failures == 0)
            continue;
        /* It only borrows the tallies. */
        const struct check check = {
            .name = step_name(step),
            .command = evidence->plan.steps[step],
            .head = head->steps[step],
            .base = base->steps[step],
            .base_remembered = base != sides_peek(evidence->context.sides, SIDE_BASE),
        };
        add_check(evidence, &check, results);
        if (evidence->plan.detected[step] && check_verdict(&check) != VERDICT_BROKEN)
            record_note(evidence->review->record,
                        "The `%s` command was detected. If it is wrong for this project, write "
                        "`%s` in .github/glovebox.yml; an empty string turns it off.",
                        check.name, check.name);
    }
}

static void add_egress(const struct evidence *evidence, const struct prepared *head,
                       const struct prepared *base, struct report *results)
{
    size_t count = STEP_COUNT + evidence->plan.check_count;
    AUTO_FREE struct egress_source *sources = xcalloc(count, sizeof *sources);
    for (enum step step = 0; step < STEP_COUNT; step++)
        sources[step] =
            (struct egress_source){step_name(step), true, &head->steps[step], &base->steps[step]};
    for (size_t i = 0; i < evidence->plan.check_count; i++) {
        const struct check *check = &evidence->checks[i];
        sources[STEP_COUNT + i] =
            (struct egress_source){check->name, false, &check->head, &check->base};
    }
    egress_compare(sources, count, evidence->review->diff, results);
}

static bool read_for_supply(void *context, enum side side, const char *path, struct buf *out)
{
    const struct evidence *evidence = context;
    const struct review *review = evidence->review;
    struct error err = {0};
    if (reader_read(review->reader, review->commits[side], path, out, &err))
        return true;
    if (err.kind == ERR_NOT_FOUND)
        return false;
    record_skipped(review->record, "`%s` was not searched for install hooks and new sources: %s.",
                   path, err.message);
    return false;
}

static void add_supply(struct evidence *evidence, struct report *results)
{
    const struct supply_files files = {.read = read_for_supply, .context = evidence};
    if (!supply_review(evidence->review->diff, &files, results))
        record_skipped(evidence->review->record,
                       "The change has too many manifests, install hooks or new package sources "
                       "for all of them to be listed.");
}

void evidence_run_checks(struct evidence *evidence)
{
    const struct prepared *head = sides_prepare(evidence->context.sides, SIDE_HEAD);
    if (prepared_is_sound(head))
        thread_for_each(evidence->plan.check_count + evidence->transplant_count, CHECKS_AT_ONCE,
                        run_task, evidence);
    else
        block_checks(evidence, head->stopped_at);

    const struct prepared *base = base_for_comparison(evidence, head);
    struct report *results = report_new();
    add_failed_steps(evidence, head, base, results);
    for (size_t i = 0; i < evidence->plan.check_count; i++)
        add_check(evidence, &evidence->checks[i], results);
    add_egress(evidence, head, base, results);
    add_supply(evidence, results);
    results->new_tests = new_tests_report(evidence->transplants, evidence->transplant_count,
                                          &evidence->shape.test_files);

    LOCKED(&evidence->lock);
    evidence->results = results;
}

static void add_steps(struct evidence *evidence, enum side side, struct report *report)
{
    const struct prepared *prepared = sides_peek(evidence->context.sides, side);
    for (enum step step = 0; prepared != NULL && step < STEP_COUNT; step++) {
        const struct trial *trial = &prepared->steps[step].shown;
        if (trial->ending == END_NONE)
            continue;
        struct step_result *result = ARRAY_PUSH(report->steps, report->step_count);
        *result = (struct step_result){
            .name = xstrdup(step_name(step)),
            .command = xstrdup(evidence->plan.steps[step]),
            .side = side,
            .exit_code = trial->exit_code,
            .duration_ms = trial->duration_ms,
            .output = codec_optional(trial->output),
        };
        for (size_t i = 0; i < trial->refused.len; i++)
            strlist_add(&result->refused, trial->refused.items[i]);
    }
}

static struct report *copy_results(struct evidence *evidence)
{
    LOCKED(&evidence->lock);
    struct report *copy = report_new();
    if (evidence->results != NULL)
        codec_copy(&report_shape, evidence->results, copy);
    return copy;
}

void evidence_report(struct evidence *evidence, struct report *report)
{
    report->has_steps = true;
    add_steps(evidence, SIDE_HEAD, report);
    add_steps(evidence, SIDE_BASE, report);

    AUTO(report) results = copy_results(evidence);
    report->checks = TAKE(results->checks);
    report->check_count = results->check_count;
    report->refused_egress = TAKE(results->refused_egress);
    report->refused_count = results->refused_count;
    report->new_tests = TAKE(results->new_tests);

    AUTO_FREE struct finding *of_agents = TAKE(report->findings);
    size_t count = report->finding_count;
    report->finding_count = 0;
    for (size_t i = 0; i < results->finding_count; i++)
        history_report_observed(evidence->review->request->earlier, &results->findings[i], report);
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(report->findings, report->finding_count) = of_agents[i];
}

void evidence_describe(struct evidence *evidence, struct buf *out)
{
    AUTO(report) results = copy_results(evidence);
    add_steps(evidence, SIDE_HEAD, results);
    describe_evidence(results, &evidence->gaps, out);
}

bool evidence_snapshot(struct evidence *evidence, enum side side, struct snapshot **out,
                       bool *sound, struct error *err)
{
    const struct prepared *prepared = sides_prepare(evidence->context.sides, side);
    if (prepared->snapshot == NULL) {
        *err = prepared->failure;
        return false;
    }
    *out = prepared->snapshot;
    if (sound != NULL)
        *sound = prepared_is_sound(prepared);
    return true;
}

bool evidence_rebuild(struct evidence *evidence, struct guest *guest, bool *built,
                      struct error *err)
{
    const char *command = evidence->plan.steps[STEP_BUILD];
    AUTO_TRIAL trial = {.ending = END_PASSED};
    if (command != NULL && !trial_step(guest, command, &trial, err))
        return false;
    *built = trial.ending == END_PASSED;
    return true;
}

bool evidence_recheck(struct evidence *evidence, struct snapshot *edited, const char **broken,
                      struct error *err)
{
    *broken = NULL;
    for (size_t i = 0; i < evidence->plan.check_count && *broken == NULL; i++) {
        const struct check *check = &evidence->checks[i];
        if (check->head.runs == 0 || check->head.failures > 0)
            continue;
        AUTO_FREE char *purpose = xasprintf("recheck:%s", check->name);
        AUTO_TRIAL trial = {0};
        trial_check_in_child(evidence->review, edited, purpose, check->command, NULL, &trial);
        if (trial.ending == END_NO_VM)
            return error_set(err, ERR_UNAVAILABLE, "running %s again: %s", check->name,
                             trial.output);
        if (trial.ending != END_PASSED)
            *broken = check->name;
    }
    return true;
}
