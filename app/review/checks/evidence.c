#include "app/review/checks/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "app/protocol/conclusion.h"
#include "app/review/checks/choice.h"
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
    struct choice *choice;
    const struct plan *plan; /* base's, whose checks are both sides' */
    struct strlist gaps;
    struct change_shape shape;
    struct removals *removals;
    struct check_context context;
    struct check steps[STEP_COUNT]; /* each has a name only if it failed on head */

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
    for (size_t i = 0; evidence->checks != NULL && i < evidence->plan->check_count; i++)
        check_release(&evidence->checks[i]);
    for (size_t i = 0; i < STEP_COUNT; i++)
        check_release(&evidence->steps[i]);
    removals_free(evidence->removals);
    free(evidence->transplants);
    free(evidence->checks);
    report_free(evidence->results);
    strlist_release(&evidence->shape.test_files);
    strlist_release(&evidence->shape.gone_files);
    strlist_release(&evidence->gaps);
    choice_free(evidence->choice);
    pthread_mutex_destroy(&evidence->lock);
    free(evidence);
}

static void list_checks(struct evidence *evidence)
{
    const struct change_shape *shape = &evidence->shape;
    evidence->checks = xcalloc(evidence->plan->check_count + 1, sizeof *evidence->checks);
    for (size_t i = 0; i < evidence->plan->check_count; i++) {
        const struct planned_check *planned = &evidence->plan->checks[i];
        struct check *check = &evidence->checks[i];
        *check =
            (struct check){.name = planned->name, .command = planned->command, .planned = planned};
        if (planned->missing_tool != NULL) {
            AUTO_FREE char *why = xasprintf("the image lacks %s", planned->missing_tool);
            check_rule_out(check, CAUSE_SHARED, why);
            continue;
        }
        if (planned == evidence->choice->tried && evidence->choice->on_base.runs > 0) {
            check->base = evidence->choice->on_base;
            evidence->choice->on_base = (struct tally){0};
        } else {
            base_cache_load(evidence->choice->cache, "check", check->command, &check->base);
        }
        if (shape->test_files.len > 0 && shape->touches_code &&
            new_tests_suits(evidence->plan, planned))
            ARRAY_PUSH(evidence->transplants, evidence->transplant_count)->check = check;
    }
}

static void prepare_side(void *context, size_t index)
{
    sides_prepare(context, index == 0 ? SIDE_HEAD : SIDE_BASE);
}

static bool needs_base(const struct evidence *evidence)
{
    for (size_t i = 0; i < evidence->plan->check_count; i++) {
        const struct check *check = &evidence->checks[i];
        if (check->summary == NULL && !check->base.remembered)
            return true;
    }
    return evidence->transplant_count > 0;
}

static bool has_mishap(const struct tally *step)
{
    return step->failures > 0 || tally_is_halted(step);
}

static bool stopped_in_step(const struct prepared *prepared)
{
    return prepared->stopped_at < STEP_COUNT && has_mishap(&prepared->steps[prepared->stopped_at]);
}

static bool explain_obstacle(const struct prepared *prepared, struct error *err)
{
    const struct trial *obstacle = &prepared->obstacle;
    return error_set(err, obstacle->ending == END_LOST ? ERR_UNAVAILABLE : ERR_INVALID,
                     "preparing a VM: %s", obstacle->output);
}

/* What base's plan lacks is for a maintainer to mend. What only head's lacks is the author's. */
static void add_plan_notes(struct evidence *evidence)
{
    const struct strlist *base = &evidence->plan->notes;
    const struct strlist *head = &evidence->choice->plans[SIDE_HEAD]->notes;
    for (size_t i = 0; i < base->len; i++) {
        record_advice(evidence->review->record, "%s", base->items[i]);
        strlist_add(&evidence->gaps, base->items[i]);
    }
    for (size_t i = 0; i < head->len; i++) {
        if (!strlist_has(base, head->items[i]) &&
            strstr(head->items[i], ".github/workflows/") == NULL)
            record_note(evidence->review->record, "%s", head->items[i]);
    }
}

static const char *command_of(const struct evidence *evidence, enum side side, enum step step)
{
    return plan_command(evidence->choice->plans[side], step);
}

bool evidence_prepare(const struct review *review, struct evidence **out, struct error *err)
{
    AUTO(evidence) evidence = xcalloc(1, sizeof *evidence);
    evidence->review = review;
    pthread_mutex_init(&evidence->lock, NULL);
    if (!survey_unfetched(review, &evidence->gaps, err) ||
        !choice_make(review, review->request->kind == REQUEST_REVIEW, &evidence->choice, err))
        return false;
    evidence->plan = evidence->choice->plans[SIDE_BASE];
    for (size_t i = 0; i < evidence->gaps.len; i++)
        record_note(review->record, "%s", evidence->gaps.items[i]);
    add_plan_notes(evidence);

    change_shape_of(review->diff, &evidence->shape);
    evidence->removals = removals_new(review->diff);
    evidence->context = (struct check_context){
        .review = review,
        .sides = evidence->choice->sides,
        .cache = evidence->choice->cache,
        .removals = evidence->removals,
        .repeat_budget_ms = settings_number(review->settings, "REVIEW_REPEAT_SECONDS") * SECOND_MS,
    };

    list_checks(evidence);

    /* Where base is sure to be needed, nobody should wait for it afterwards. */
    bool both = review->request->kind == REQUEST_REVIEW && needs_base(evidence);
    thread_for_each(both ? 2 : 1, 2, prepare_side, evidence->context.sides);
    const struct prepared *head = sides_prepare(evidence->context.sides, SIDE_HEAD);
    /* A step that cost us the VM has a result all the same. */
    if (head->snapshot == NULL && !stopped_in_step(head))
        return explain_obstacle(head, err);
    *out = TAKE(evidence);
    return true;
}

static void run_task(void *context, size_t index)
{
    struct evidence *evidence = context;
    size_t checks = evidence->plan->check_count;
    if (index >= checks)
        new_tests_run(&evidence->context, evidence->plan, &evidence->shape,
                      &evidence->transplants[index - checks]);
    else if (evidence->checks[index].summary == NULL)
        check_run(&evidence->context, &evidence->checks[index]);
}

/* Unless the step's own verdict settles the matter, the checks' results are missing. */
static void block_checks(struct evidence *evidence, enum step step)
{
    const struct judgement *judgement = &evidence->steps[step].judgement;
    bool is_settled =
        conclusion_of_check(judgement->verdict, judgement->cause) != CONCLUSION_SUCCESS;
    AUTO_FREE char *why = xasprintf("`%s` did not pass", step_name(step));
    for (size_t i = 0; i < evidence->plan->check_count; i++) {
        if (evidence->checks[i].summary == NULL)
            check_rule_out(&evidence->checks[i], is_settled ? CAUSE_BLOCKED : CAUSE_TOO_FEW_RUNS,
                           why);
    }
}

static void judge_steps(struct evidence *evidence, const struct prepared *head)
{
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (!has_mishap(&head->steps[step]))
            continue;
        struct check *check = &evidence->steps[step];
        *check = (struct check){.name = step_name(step),
                                .command = command_of(evidence, SIDE_HEAD, step),
                                .step = step};
        tally_copy_step(&head->steps[step], &check->head);
        if (check->head.runs > 0) {
            const struct prepared *base = sides_prepare(evidence->context.sides, SIDE_BASE);
            tally_copy_step(&base->steps[step], &check->base);
            if (check->base.runs == 0 && !tally_is_halted(&check->base) && base->stopped_at <= step)
                trial_set_aside(&check->base.halt, base->obstacle.ending, base->obstacle.output);
            check->refused_in_setup =
                step > STEP_SETUP &&
                tally_refused_anew(&head->steps[STEP_SETUP], &base->steps[STEP_SETUP]);
        }
        check_run(&evidence->context, check);
    }
}

/* Base's steps matter only if one failed on head, or a name was refused there. */
static bool any_refused_anew(const struct prepared *head, const struct prepared *base)
{
    for (size_t i = 0; i < STEP_COUNT; i++) {
        if (tally_refused_anew(&head->steps[i], &base->steps[i]))
            return true;
    }
    return false;
}

/* That head alone tries a name is a kind of blame, so no memory of base can show it. */
static const struct prepared *base_for_egress(struct evidence *evidence,
                                              const struct prepared *head)
{
    static const struct prepared untried = {0};
    struct sides *sides = evidence->context.sides;
    const struct prepared *base = sides_peek(sides, SIDE_BASE);
    if (base == NULL)
        base = sides_remembered(sides) != NULL ? sides_remembered(sides) : &untried;
    return any_refused_anew(head, base) ? sides_prepare(sides, SIDE_BASE) : base;
}

static bool is_detected(const struct evidence *evidence, enum step step)
{
    const struct planned_step *planned = plan_step(evidence->choice->plans[SIDE_HEAD], step);
    return planned != NULL && strcmp(planned->source, PLAN_FROM_CONFIG) != 0;
}

static void advise(const struct evidence *evidence, const struct check *check)
{
    struct record *record = evidence->review->record;
    if (check->judgement.cause != CAUSE_SHARED)
        return;
    if (check->head.shown.ending == END_CANNOT_START)
        record_advice(
            record,
            "The output of `%s` names the missing command. Install it in `setup`, or name "
            "an `image` that has it, in .github/glovebox.yml.",
            check->name);
    else if (check->planned == NULL && check->step == STEP_TOOLS)
        record_advice(
            record,
            "The toolchains could not be fetched. Name other versions under `tools` in "
            ".github/glovebox.yml, or set GLOVEBOX_GATEWAY_CONDA_URL to a mirror or to `off`.");
    else if (check->planned == NULL && is_detected(evidence, check->step))
        record_advice(record,
                      "The `%s` command was detected. If it is wrong for this project, write "
                      "`%s` in .github/glovebox.yml; an empty string turns it off.",
                      check->name, check->name);
}

static void add_check(const struct evidence *evidence, const struct check *check,
                      struct report *results)
{
    record_progress(evidence->review->record, "%s: %s", check->name, check->summary);
    /* Nobody asked for it, so it must not cost the review its result. */
    if (check->planned != NULL && check->planned->extra && check->judgement.cause == CAUSE_SHARED) {
        record_advice(evidence->review->record,
                      "The workflow's `%s` is left out: it does not work on the base branch.",
                      check->name);
        return;
    }
    if (check->judgement.verdict == VERDICT_NOT_RUN)
        record_partial(evidence->review->record);
    advise(evidence, check);
    check_report(check, results);
}

static void add_egress(const struct evidence *evidence, const struct prepared *head,
                       const struct prepared *base, struct report *results)
{
    size_t count = STEP_COUNT + evidence->plan->check_count;
    AUTO_FREE struct egress_source *sources = xcalloc(count, sizeof *sources);
    for (enum step step = 0; step < STEP_COUNT; step++)
        sources[step] =
            (struct egress_source){step_name(step), true, &head->steps[step], &base->steps[step]};
    for (size_t i = 0; i < evidence->plan->check_count; i++) {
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
    judge_steps(evidence, head);
    if (prepared_is_sound(head))
        thread_for_each(evidence->plan->check_count + evidence->transplant_count, CHECKS_AT_ONCE,
                        run_task, evidence);
    else
        block_checks(evidence, head->stopped_at);

    const struct prepared *base = base_for_egress(evidence, head);
    struct report *results = report_new();
    for (size_t i = 0; i < STEP_COUNT; i++) {
        if (evidence->steps[i].name != NULL)
            add_check(evidence, &evidence->steps[i], results);
    }
    for (size_t i = 0; i < evidence->plan->check_count; i++)
        add_check(evidence, &evidence->checks[i], results);
    add_egress(evidence, head, base, results);
    add_supply(evidence, results);
    results->new_tests = new_tests_report(evidence->transplants, evidence->transplant_count,
                                          &evidence->shape.test_files);

    LOCKED(&evidence->lock);
    evidence->results = results;
}

bool evidence_awaits_retry(const struct evidence *evidence)
{
    return conclusion_awaits_evidence(evidence->results) &&
           deadline_left_ms(record_retry_deadline(evidence->review->record)) <=
               REPORT_LONGEST_RETRY_MS;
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
            .command = xstrdup(command_of(evidence, side, step)),
            .side = side,
            .exit_code = trial->exit_code,
            .duration_ms = trial->duration_ms,
            .output = codec_optional(trial->output),
        };
        const struct strlist *refused = &prepared->steps[step].refused;
        for (size_t i = 0; i < refused->len; i++)
            strlist_add(&result->refused, refused->items[i]);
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
    if (prepared->snapshot == NULL)
        return explain_obstacle(prepared, err);
    *out = prepared->snapshot;
    if (sound != NULL)
        *sound = prepared_is_sound(prepared);
    return true;
}

bool evidence_rebuild(struct evidence *evidence, struct guest *guest, bool *built,
                      struct error *err)
{
    const char *command = command_of(evidence, SIDE_HEAD, STEP_BUILD);
    AUTO_TRIAL trial = {.ending = END_PASSED};
    if (command != NULL)
        trial_step(guest, command, 0, &trial);
    if (!trial_counts(&trial))
        return error_set(err, ERR_UNAVAILABLE, "building again: %s", trial.output);
    *built = trial.ending == END_PASSED;
    return true;
}

bool evidence_recheck(struct evidence *evidence, struct snapshot *edited, const char **broken,
                      struct error *err)
{
    *broken = NULL;
    for (size_t i = 0; i < evidence->plan->check_count && *broken == NULL; i++) {
        const struct check *check = &evidence->checks[i];
        if (check->head.runs == 0 || check->head.failures > 0)
            continue;
        AUTO_FREE char *purpose = xasprintf("recheck:%s", check->name);
        AUTO_TRIAL trial = {0};
        trial_check_in_child(evidence->review, edited, purpose, check->command, 0, &trial);
        if (!trial_counts(&trial))
            return error_set(err, ERR_UNAVAILABLE, "running %s again: %s", check->name,
                             trial.output);
        if (trial.ending != END_PASSED)
            *broken = check->name;
    }
    return true;
}
