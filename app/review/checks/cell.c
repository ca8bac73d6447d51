#include "app/review/checks/cell.h"

#include <stdlib.h>
#include <string.h>

#include "app/protocol/conclusion.h"
#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "app/review/plan/amendment.h"
#include "app/review/repo/parts.h"
#include "base/thread.h"

static void list_check(const struct cell *cell, const struct planned_check *planned,
                       struct check *check)
{
    struct choice *choice = cell->choice;
    *check = (struct check){.name = planned->name, .command = planned->command, .planned = planned};
    if (planned->missing_tool != NULL) {
        AUTO_FREE char *why = xasprintf("the image lacks %s", planned->missing_tool);
        check_rule_out(check, CAUSE_SHARED, why);
    } else if (planned == choice->tried && choice->on_base.runs > 0) {
        check->base = choice->on_base;
        check->head = choice->on_head;
        choice->on_base = choice->on_head = (struct tally){0};
    } else {
        base_cache_load(choice->cache, "check", check->command, &check->base);
    }
}

struct cell *cell_new(struct choice *choice, const struct removals *removals)
{
    const struct review *review = choice->review;
    int64_t repeat_s = settings_number(review->settings, "REVIEW_REPEAT_SECONDS");
    struct cell *cell = xcalloc(1, sizeof *cell);
    *cell = (struct cell){
        .review = review,
        .choice = choice,
        .plan = choice->plans[SIDE_BASE],
        .context = {review, choice->sides, choice->cache, removals, repeat_s * SECOND_MS},
    };
    for (enum step step = 0; step < STEP_COUNT; step++)
        cell->step_names[step] = xasprintf("%s%s", step_name(step), choice->label);
    cell->checks = xcalloc(cell->plan->check_count + 1, sizeof *cell->checks);
    for (size_t i = 0; i < cell->plan->check_count; i++)
        list_check(cell, &cell->plan->checks[i], &cell->checks[i]);
    return cell;
}

void cell_free(struct cell *cell)
{
    if (cell == NULL)
        return;
    early_run_finish(cell->early, NULL);
    for (size_t i = 0; i < cell->plan->check_count; i++)
        check_release(&cell->checks[i]);
    for (size_t i = 0; i < STEP_COUNT; i++) {
        check_release(&cell->steps[i]);
        free(cell->step_names[i]);
    }
    free(cell->checks);
    choice_free(cell->choice);
    free(cell);
}

bool cell_needs_base(const struct cell *cell)
{
    for (size_t i = 0; i < cell->plan->check_count; i++) {
        const struct check *check = &cell->checks[i];
        if (check->summary == NULL && !check->base.remembered)
            return true;
    }
    return false;
}

void cell_start_early(struct cell *cell)
{
    const struct check *first = &cell->checks[0];
    if (first->summary == NULL && first->head.runs == 0)
        cell->early = early_run_start(cell->choice, first);
}

static void prepare_side(void *context, size_t index)
{
    sides_prepare(context, index == 0 ? SIDE_HEAD : SIDE_BASE);
}

static bool has_mishap(const struct tally *step)
{
    return step->failures > 0 || tally_is_halted(step);
}

static bool stopped_in_step(const struct prepared *prepared)
{
    return prepared->stopped_at < STEP_COUNT && has_mishap(&prepared->steps[prepared->stopped_at]);
}

bool cell_explain_obstacle(const struct prepared *prepared, struct error *err)
{
    const struct trial *obstacle = &prepared->obstacle;
    return error_set(err, obstacle->ending == END_LOST ? ERR_UNAVAILABLE : ERR_INVALID,
                     "preparing a VM: %s", obstacle->output);
}

bool cell_prepare(struct cell *cell, bool base_too, struct error *err)
{
    thread_for_each(base_too ? 2 : 1, 2, prepare_side, cell->context.sides);
    const struct prepared *head = sides_prepare(cell->context.sides, SIDE_HEAD);
    if (head->advice != NULL)
        record_note(cell->review->record, "%s", head->advice);
    /* A step that cost us the VM has a result all the same. */
    return head->snapshot != NULL || stopped_in_step(head) || cell_explain_obstacle(head, err);
}

static bool is_from_model(const struct plan *plan, enum step step)
{
    return plan_step(plan, step) != NULL &&
           strcmp(plan_step(plan, step)->source, PLAN_FROM_MODEL) == 0;
}

/* What base had and head did not: a part of the checkout, a repository, or a model's repair. */
static const char *find_lack(const struct cell *cell, const struct prepared *head)
{
    const char *part = parts_missing_anew(cell->review->parts);
    for (enum step step = 0; step < STEP_COUNT && part == NULL; step++) {
        if (is_from_model(cell->plan, step) && !is_from_model(cell->choice->plans[SIDE_HEAD], step))
            part = "the repair that base needs, since it installs in another way";
    }
    for (size_t i = 0; i < head->repositories.len && part == NULL; i++) {
        const char *repository = head->repositories.items[i];
        if (!strlist_has(&head->steps[STEP_SETUP].refused, repository))
            continue;
        const struct prepared *base = sides_prepare(cell->context.sides, SIDE_BASE);
        if (!strlist_has(&base->steps[STEP_SETUP].refused, repository))
            part = repository;
    }
    return part;
}

static void judge_step(struct cell *cell, const struct prepared *head, enum step step,
                       const char *lacks)
{
    struct check *check = &cell->steps[step];
    *check = (struct check){.name = cell->step_names[step],
                            .command = plan_command(cell->choice->plans[SIDE_HEAD], step),
                            .step = step,
                            .lacks = lacks};
    tally_copy_step(&head->steps[step], &check->head);
    if (check->head.runs > 0) {
        const struct prepared *base = sides_prepare(cell->context.sides, SIDE_BASE);
        tally_copy_step(&base->steps[step], &check->base);
        if (check->base.runs == 0 && !tally_is_halted(&check->base) && base->stopped_at <= step)
            trial_set_aside(&check->base.halt, base->obstacle.ending, base->obstacle.output);
        check->refused_in_setup = step > STEP_SETUP && tally_refused_anew(&head->steps[STEP_SETUP],
                                                                          &base->steps[STEP_SETUP]);
    }
    check_run(&cell->context, check);
}

/* Unless the step's own verdict settles the matter, the checks' results are missing. */
static void block_checks(struct cell *cell, enum step step)
{
    const struct judgement *judgement = &cell->steps[step].judgement;
    bool is_settled =
        conclusion_of_check(judgement->verdict, judgement->cause) != CONCLUSION_SUCCESS;
    AUTO_FREE char *why = xasprintf("`%s` did not pass", cell->step_names[step]);
    for (size_t i = 0; i < cell->plan->check_count; i++) {
        if (cell->checks[i].summary == NULL)
            check_rule_out(&cell->checks[i], is_settled ? CAUSE_BLOCKED : CAUSE_TOO_FEW_RUNS, why);
    }
}

bool cell_judge_steps(struct cell *cell)
{
    const struct prepared *head = sides_prepare(cell->context.sides, SIDE_HEAD);
    if (stopped_in_step(head))
        early_run_finish(TAKE(cell->early), NULL);
    const char *lacks = find_lack(cell, head);
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (has_mishap(&head->steps[step]))
            judge_step(cell, head, step, lacks);
    }
    const struct strlist *altered = &cell->choice->plans[SIDE_HEAD]->altered;
    for (size_t i = 0; i < cell->plan->check_count; i++) {
        bool is_altered = lacks == NULL && strlist_has(altered, cell->plan->checks[i].name);
        cell->checks[i].lacks = is_altered ? "the change's own command or variables for it, since "
                                             "checks come from the base branch"
                                           : lacks;
    }
    if (!stopped_in_step(head))
        return true;
    block_checks(cell, head->stopped_at);
    return false;
}

void cell_run_check(struct cell *cell, size_t index)
{
    if (index == 0)
        early_run_finish(TAKE(cell->early), &cell->checks[0].head);
    if (cell->checks[index].summary == NULL)
        check_run(&cell->context, &cell->checks[index]);
}

static bool is_detected(const struct cell *cell, enum step step)
{
    const struct planned_step *planned = plan_step(cell->choice->plans[SIDE_HEAD], step);
    return planned != NULL && strcmp(planned->source, PLAN_FROM_CONFIG) != 0;
}

static void advise(const struct cell *cell, const struct check *check)
{
    struct record *record = cell->review->record;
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
    else if (check->planned == NULL && is_detected(cell, check->step))
        record_advice(record,
                      "The `%s` command was detected. If it is wrong for this project, write "
                      "`%s` in .github/glovebox.yml; an empty string turns it off.",
                      step_name(check->step), step_name(check->step));
}

static void add_check(const struct cell *cell, const struct check *check, struct report *results)
{
    record_progress(cell->review->record, "%s: %s", check->name, check->summary);
    /* Nobody asked for it, so it must not cost the review its result. */
    if (check->planned != NULL && check->planned->extra && check->judgement.cause == CAUSE_SHARED) {
        record_advice(cell->review->record,
                      "The workflow's `%s` is left out: it does not work on the base branch.",
                      check->name);
        return;
    }
    if (check->judgement.verdict == VERDICT_NOT_RUN)
        record_partial(cell->review->record);
    advise(cell, check);
    check_report(check, results);
}

void cell_report(const struct cell *cell, struct report *report)
{
    for (size_t i = 0; i < STEP_COUNT; i++) {
        if (cell->steps[i].name != NULL)
            add_check(cell, &cell->steps[i], report);
    }
    for (size_t i = 0; i < cell->plan->check_count; i++)
        add_check(cell, &cell->checks[i], report);
}
