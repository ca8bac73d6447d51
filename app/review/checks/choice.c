#include "app/review/checks/choice.h"

#include <stdlib.h>

#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/plan/amendment.h"
#include "base/thread.h"

/* The kind of an entry in the cache of the workflow's plan: the manifests' took its place. */
#define REPLACED "replaced"
#define AMENDMENT "amendment"

void choice_free(struct choice *choice)
{
    if (choice == NULL)
        return;
    tally_release(&choice->on_base);
    tally_release(&choice->on_head);
    sides_free(choice->sides);
    base_cache_free(choice->cache);
    plan_free(choice->plans[SIDE_HEAD]);
    plan_free(choice->plans[SIDE_BASE]);
    free(choice->label);
    config_free(choice->amendment);
    free(choice->recalled);
    choice_free(choice->original);
    free(choice);
}

static char *label_of(json_t *cell)
{
    AUTO_BUF label = BUF_INIT(CONFIG_MAX_BYTES);
    const char *name = NULL;
    json_t *version = NULL;
    json_object_foreach (cell, name, version)
        buf_addf(&label, "%s%s %s", label.len == 0 ? " (" : ", ", name, json_string_value(version));
    return xasprintf("%s%s", buf_str(&label), label.len == 0 ? "" : ")");
}

static bool choice_new(const struct review *review, struct planner_options options,
                       struct choice **out, struct error *err)
{
    AUTO(choice) choice = xcalloc(1, sizeof *choice);
    choice->review = review;
    choice->options = options;
    choice->label = label_of(options.cell);
    if (!planner_run(review, &options, choice->plans, err))
        return false;
    int64_t hours = settings_number(review->settings, "REVIEW_BASE_CACHE_HOURS");
    /* What a model tries is proved by fresh runs, and is kept for nobody. */
    choice->cache = base_cache_new(review, choice->plans[SIDE_BASE],
                                   review->hides_change ? 0 : hours * HOUR_MS);
    choice->sides =
        sides_new(review, choice->plans[SIDE_HEAD], choice->plans[SIDE_BASE], choice->cache);
    *out = TAKE(choice);
    return true;
}

/* Head is likely to be needed with this plan, so it is prepared meanwhile. */
static void run_tried(struct choice *choice, enum side side)
{
    AUTO_TRIAL trial = {0};
    sides_run_check(choice->sides, side, choice->tried, 0, &trial);
    tally_add(side == SIDE_HEAD ? &choice->on_head : &choice->on_base, &trial);
}

/* Head is likely to be judged with this plan, so its first run is made meanwhile. */
static void try_side(void *context, size_t index)
{
    struct choice *choice = context;
    if (index == 0) {
        run_tried(choice, SIDE_BASE);
        return;
    }
    if (!prepared_is_sound(sides_prepare(choice->sides, SIDE_HEAD)) ||
        choice->review->hides_change || choice->tried->missing_tool != NULL ||
        !prepared_is_sound(sides_prepare(choice->sides, SIDE_BASE)))
        return;
    record_progress(choice->review->record, "Running %s on head and base", choice->tried->name);
    run_tried(choice, SIDE_HEAD);
}

/* A few red tests are the project's own affair, and no fault of the plan's. */
static enum fitness try_on_base(struct choice *choice)
{
    const struct tally *runs = &choice->on_base;
    choice->tried = plan_first_test(choice->plans[SIDE_BASE], false);
    if (choice->tried == NULL)
        return UNFIT;
    if (!base_cache_load(choice->cache, "check", choice->tried->command, &choice->on_base))
        thread_for_each(choice->review->request->kind == REQUEST_REVIEW ? 2 : 1, 2, try_side,
                        choice);
    if (runs->runs == 0)
        return runs->halt.ending == END_BLOCKED ? UNFIT : FITNESS_UNKNOWN;
    for (size_t i = 0; i < runs->tests.count; i++) {
        if (runs->tests.items[i].passes > 0)
            return FIT;
    }
    return runs->failures == 0 || runs->vouching > 0 ? FIT : UNFIT;
}

enum fitness choice_fitness(struct choice *choice)
{
    if (choice->fitness == FITNESS_UNTRIED)
        choice->fitness = try_on_base(choice);
    return choice->fitness;
}

static bool is_replaced(const struct choice *choice)
{
    AUTO_STRLIST none = {0};
    return base_cache_load_names(choice->cache, REPLACED, &none);
}

bool choice_amended(const struct review *review, const struct choice *original, struct span text,
                    struct choice **out, struct error *err)
{
    AUTO(config) amendment = NULL;
    struct planner_options options = original->options;
    if (!amendment_parse(text, review->config, original->plans[SIDE_BASE], &amendment, err))
        return false;
    options.amendment = amendment;
    if (!choice_new(review, options, out, err))
        return false;
    (*out)->amendment = TAKE(amendment);
    strlist_add(&(*out)->plans[SIDE_BASE]->notes,
                "The detected plan does not work on the base branch, so a model repaired it. "
                "`glovebox plan --try --yaml` prints such a repair as a config file.");
    return true;
}

void choice_remember_amendment(const struct choice *original, const char *amendment)
{
    base_cache_store_for_plan(original->cache, AMENDMENT, amendment);
}

/* *out stays NULL if there is none, or it is no longer allowed. */
static bool recall_amendment(const struct choice *first, struct choice **out, struct error *err)
{
    AUTO_FREE char *text = base_cache_load_for_plan(first->cache, AMENDMENT, INT64_MAX);
    if (text == NULL || first->review->config->checks_given)
        return true;
    if (!choice_amended(first->review, first, span_of(text), out, err))
        return err->kind == ERR_REFUSED || err->kind == ERR_INVALID;
    (*out)->recalled = TAKE(text);
    (*out)->is_unshared = !base_cache_shares_for_plan(first->cache, AMENDMENT, (*out)->recalled);
    return true;
}

/* Puts the manifests' plan in the workflow's place, if that is called for. */
static bool fall_back(struct choice **choice, bool try, struct error *err)
{
    struct choice *first = *choice;
    AUTO(choice) second = NULL;
    if (!first->plans[SIDE_BASE]->from_workflow || first->review->config->checks_given)
        return true;
    bool replaced = is_replaced(first);
    if (!replaced && (!try || choice_fitness(first) != UNFIT))
        return true;
    if (!choice_new(first->review, (struct planner_options){0}, &second, err))
        return false;
    if (!replaced && choice_fitness(second) != FIT)
        return true;
    if (!replaced)
        base_cache_store_names(first->cache, REPLACED, &(struct strlist){0});
    strlist_add(&second->plans[SIDE_BASE]->notes,
                "What the workflow does could not be made to work on the base branch, so the "
                "project's manifests were followed.");
    second->fitness = FIT;
    second->is_unshared = !base_cache_shares_names(first->cache, REPLACED);
    choice_free(first);
    *choice = TAKE(second);
    return true;
}

bool choice_make(const struct review *review, struct choice **out, struct error *err)
{
    AUTO(choice) first = NULL;
    if (!choice_new(review, (struct planner_options){.workflows = true}, &first, err) ||
        !recall_amendment(first, out, err))
        return false;
    if (*out != NULL) {
        (*out)->original = TAKE(first);
        return true;
    }
    *out = TAKE(first);
    return fall_back(out, false, err);
}

bool choice_try(struct choice **choice, struct error *err)
{
    struct choice *amended = *choice;
    if (amended->original == NULL)
        return fall_back(choice, true, err);
    if (choice_fitness(amended) == FIT)
        choice_remember_amendment(amended->original, amended->recalled);
    if (amended->fitness != UNFIT)
        return true;
    *choice = TAKE(amended->original);
    choice_free(amended);
    return fall_back(choice, true, err);
}

bool choice_for_cell(const struct choice *main, json_t *cell, struct choice **out,
                     struct error *err)
{
    struct planner_options options = main->options;
    options.cell = cell;
    if (!choice_new(main->review, options, out, err))
        return false;
    struct plan *plan = (*out)->plans[SIDE_BASE];
    size_t kept = 0;
    for (size_t i = 0; i < plan->check_count; i++) {
        struct planned_check check = plan->checks[i];
        if (check.extra) {
            codec_release(&planned_check_shape, &check);
            continue;
        }
        AUTO_FREE char *name = check.name;
        check.name = xasprintf("%s%s", name, (*out)->label);
        plan->checks[kept++] = check;
    }
    plan->check_count = kept;
    return true;
}

static struct plan_outcome *outcome_of(const struct trial *trial)
{
    struct plan_outcome *outcome = xcalloc(1, sizeof *outcome);
    outcome->passed = trial->ending == END_PASSED;
    outcome->output = codec_text(span_of(trial->output));
    return outcome;
}

/* Unless a person asks, a remembered result will do, and *out stays NULL. */
static void run_on_base(struct choice *choice, const struct planned_check *check,
                        struct plan_outcome **out)
{
    struct tally fresh = {0};
    const struct tally *runs = &choice->on_base;
    if (choice->review->request->after_push &&
        base_cache_load(choice->cache, "check", check->command, &fresh)) {
        tally_release(&fresh);
        return;
    }
    AUTO_TRIAL trial = {0};
    record_progress(choice->review->record, "Running %s", check->name);
    if (check != choice->tried || runs->runs == 0 || runs->remembered) {
        sides_run_check(choice->sides, SIDE_BASE, check, 0, &trial);
        *out = outcome_of(&trial);
        tally_add(&fresh, &trial);
        runs = &fresh;
    } else {
        *out = outcome_of(&runs->shown);
    }
    /* One failure may be chance, and would have every change that passes read as a fix. */
    if (runs->failures == 0)
        base_cache_store(choice->cache, "check", check->command, runs);
    tally_release(&fresh);
}

bool choice_run_on_base(struct choice *choice, struct error *err)
{
    struct plan *plan = choice->plans[SIDE_BASE];
    const struct prepared *base = sides_prepare(choice->sides, SIDE_BASE);
    if (!prepared_is_sound(base) && base->obstacle.ending != END_BLOCKED)
        return error_set(err, ERR_UNAVAILABLE, "preparing a VM: %s", base->obstacle.output);
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct tally *step = &base->steps[plan->steps[i].name];
        if (step->runs > 0)
            plan->steps[i].outcome = outcome_of(&step->shown);
        if (step->runs > 0 && base->stopped_at > plan->steps[i].name)
            plan->steps[i].outcome->passed = true; /* at the second attempt, if not the first */
    }
    for (size_t i = 0; i < plan->check_count && prepared_is_sound(base); i++) {
        if (plan->checks[i].missing_tool == NULL)
            run_on_base(choice, &plan->checks[i], &plan->checks[i].outcome);
    }
    return true;
}
