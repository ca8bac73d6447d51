#include "app/review/checks/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "app/protocol/conclusion.h"
#include "app/review/checks/cell.h"
#include "app/review/checks/describe.h"
#include "app/review/checks/egress.h"
#include "app/review/checks/new_tests.h"
#include "app/review/checks/trial.h"
#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/observations/supply.h"
#include "app/review/repo/parts.h"
#include "app/review/repo/reader.h"
#include "base/thread.h"

/* The sandbox decides how many VMs really run. This only bounds the threads. */
#define CHECKS_AT_ONCE 16
/* Each holds two snapshots while it runs. */
#define CELLS_AT_ONCE 2

struct matrix_cell {
    struct cell *cell; /* until it has run */
    struct report *results;
};

struct evidence {
    const struct review *review;
    struct cell *main;
    struct matrix_cell *matrix;
    size_t matrix_count;
    struct strlist gaps;
    struct change_shape shape;
    struct removals *removals;
    struct transplant *transplants;
    size_t transplant_count;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t advanced;
    bool has_begun, has_head;
    int64_t settled_ms;
    struct report *results;
};

void evidence_free(struct evidence *evidence)
{
    if (evidence == NULL)
        return;
    for (size_t i = 0; i < evidence->transplant_count; i++)
        trial_release(&evidence->transplants[i].trial);
    for (size_t i = 0; i < evidence->matrix_count; i++) {
        cell_free(evidence->matrix[i].cell);
        report_free(evidence->matrix[i].results);
    }
    cell_free(evidence->main);
    removals_free(evidence->removals);
    free(evidence->matrix);
    free(evidence->transplants);
    report_free(evidence->results);
    strlist_release(&evidence->shape.test_files);
    strlist_release(&evidence->shape.gone_files);
    strlist_release(&evidence->gaps);
    pthread_mutex_destroy(&evidence->lock);
    pthread_cond_destroy(&evidence->advanced);
    free(evidence);
}

static void list_transplants(struct evidence *evidence)
{
    const struct cell *cell = evidence->main;
    if (evidence->shape.test_files.len == 0 || !evidence->shape.touches_code)
        return;
    for (size_t i = 0; i < cell->plan->check_count; i++) {
        struct check *check = &cell->checks[i];
        if (check->summary == NULL && new_tests_suits(cell->plan, check->planned))
            ARRAY_PUSH(evidence->transplants, evidence->transplant_count)->check = check;
    }
}

static bool plan_matrix(struct evidence *evidence, struct error *err)
{
    const json_t *cells = evidence->review->config->matrix;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        struct choice *choice = NULL;
        if (!choice_for_cell(evidence->main->choice, json_array_get(cells, i), &choice, err))
            return false;
        *ARRAY_PUSH(evidence->matrix, evidence->matrix_count) =
            (struct matrix_cell){cell_new(choice, evidence->removals), report_new()};
    }
    return true;
}

static void add_gaps(struct evidence *evidence)
{
    const struct strlist *gaps = &evidence->review->parts->gaps;
    /* An author can act only on what the change itself lacks. */
    bool is_authors = parts_missing_anew(evidence->review->parts) != NULL;
    for (size_t i = 0; i < gaps->len; i++) {
        (is_authors ? record_note : record_advice)(evidence->review->record, "%s", gaps->items[i]);
        strlist_add(&evidence->gaps, gaps->items[i]);
    }
}

/* What base's plan lacks is for a maintainer to mend. What only head's lacks is the author's. */
static void add_plan_notes(struct evidence *evidence)
{
    const struct strlist *base = &evidence->main->plan->notes;
    const struct strlist *head = &evidence->main->choice->plans[SIDE_HEAD]->notes;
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

struct evidence *evidence_new(const struct review *review)
{
    struct evidence *evidence = xcalloc(1, sizeof *evidence);
    evidence->review = review;
    pthread_mutex_init(&evidence->lock, NULL);
    pthread_cond_init(&evidence->advanced, NULL);
    return evidence;
}

void evidence_begin(struct evidence *evidence)
{
    LOCKED(&evidence->lock);
    evidence->has_begun = true;
    pthread_cond_broadcast(&evidence->advanced);
}

void evidence_await_beginning(struct evidence *evidence)
{
    LOCKED(&evidence->lock);
    while (evidence->settled_ms == EVIDENCE_PENDING && !evidence->has_begun)
        pthread_cond_wait(&evidence->advanced, &evidence->lock);
}

void evidence_settle(struct evidence *evidence, bool stands)
{
    LOCKED(&evidence->lock);
    evidence->settled_ms = stands ? MAX_OF(clock_monotonic_ms(), 1) : EVIDENCE_ABANDONED;
    pthread_cond_broadcast(&evidence->advanced);
}

int64_t evidence_settled_ms(struct evidence *evidence)
{
    LOCKED(&evidence->lock);
    return evidence->settled_ms;
}

/* It needs no deadline, since all that the gathering thread does has one. */
static bool await(struct evidence *evidence, bool head_will_do, struct error *err)
{
    LOCKED(&evidence->lock);
    while (evidence->settled_ms == EVIDENCE_PENDING && !(head_will_do && evidence->has_head))
        pthread_cond_wait(&evidence->advanced, &evidence->lock);
    return evidence->settled_ms != EVIDENCE_ABANDONED ||
           error_set(err, ERR_REFUSED, "the checks could not be run");
}

bool evidence_await_head(struct evidence *evidence, struct error *err)
{
    return await(evidence, true, err);
}

bool evidence_await_all(struct evidence *evidence, struct error *err)
{
    return await(evidence, false, err);
}

bool evidence_prepare(struct evidence *evidence, struct choice *choice, struct error *err)
{
    const struct review *review = evidence->review;
    bool is_review = review->request->kind == REQUEST_REVIEW;
    evidence->removals = removals_new(review->diff);
    evidence->main = cell_new(choice, evidence->removals);
    add_gaps(evidence);
    add_plan_notes(evidence);
    change_shape_of(review->diff, &evidence->shape);
    list_transplants(evidence);
    if (is_review && !plan_matrix(evidence, err))
        return false;

    if (is_review)
        cell_start_early(evidence->main);

    /* Where base is sure to be needed, nobody should wait for it afterwards. */
    bool needs_base = cell_needs_base(evidence->main) || evidence->transplant_count > 0;
    if (!cell_prepare(evidence->main, is_review && needs_base, err))
        return false;
    LOCKED(&evidence->lock);
    evidence->has_head = true;
    pthread_cond_broadcast(&evidence->advanced);
    return true;
}

static void run_main_task(void *context, size_t index)
{
    struct evidence *evidence = context;
    struct cell *cell = evidence->main;
    if (index < cell->plan->check_count)
        cell_run_check(cell, index);
    else
        new_tests_run(&cell->context, cell->plan, &evidence->shape,
                      &evidence->transplants[index - cell->plan->check_count]);
}

static void run_matrix_check(void *context, size_t index)
{
    cell_run_check(context, index);
}

/* If the sandbox fails it, each of its checks says so. */
static void run_matrix_cell(void *context, size_t index)
{
    struct matrix_cell *entry = &((struct matrix_cell *)context)[index];
    struct cell *cell = entry->cell;
    struct error err = {0};
    if (!cell_prepare(cell, cell_needs_base(cell), &err))
        record_progress(cell->review->record, "%s", err.message);
    if (cell_judge_steps(cell))
        thread_for_each(cell->plan->check_count, CHECKS_AT_ONCE, run_matrix_check, cell);
    cell_report(cell, entry->results);
    cell_free(TAKE(entry->cell));
}

static void run_matrix(struct evidence *evidence, struct report *results)
{
    thread_for_each(evidence->matrix_count, CELLS_AT_ONCE, run_matrix_cell, evidence->matrix);
    for (size_t i = 0; i < evidence->matrix_count; i++) {
        struct report *of_cell = evidence->matrix[i].results;
        for (size_t c = 0; c < of_cell->check_count; c++)
            *ARRAY_PUSH(results->checks, results->check_count) = of_cell->checks[c];
        of_cell->check_count = 0;
    }
}

/* Base's steps matter only if one failed on head, or asked for something new. */
static bool asks_anew(const struct prepared *head, const struct prepared *base)
{
    for (size_t i = 0; i < STEP_COUNT; i++) {
        if (tally_refused_anew(&head->steps[i], &base->steps[i]))
            return true;
    }
    for (size_t i = 0; i < head->repositories.len; i++) {
        if (!strlist_has(&base->repositories, head->repositories.items[i]))
            return true;
    }
    return false;
}

/* That head alone tries a name is a kind of blame, so no memory of base can show it. */
static const struct prepared *base_for_egress(struct evidence *evidence,
                                              const struct prepared *head)
{
    static const struct prepared untried = {0};
    struct sides *sides = evidence->main->context.sides;
    const struct prepared *base = sides_peek(sides, SIDE_BASE);
    if (base == NULL)
        base = sides_remembered(sides) != NULL ? sides_remembered(sides) : &untried;
    return asks_anew(head, base) ? sides_prepare(sides, SIDE_BASE) : base;
}

static void add_egress(const struct evidence *evidence, const struct prepared *head,
                       const struct prepared *base, struct report *results)
{
    size_t count = STEP_COUNT + evidence->main->plan->check_count;
    AUTO_FREE struct egress_source *sources = xcalloc(count, sizeof *sources);
    for (enum step step = 0; step < STEP_COUNT; step++)
        sources[step] =
            (struct egress_source){step_name(step), true, &head->steps[step], &base->steps[step]};
    for (size_t i = 0; i < evidence->main->plan->check_count; i++) {
        const struct check *check = &evidence->main->checks[i];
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

/* Checks that pass without it say nothing about that part of the change. */
static void add_missing_submodule(const struct evidence *evidence, struct report *results)
{
    const char *submodule = parts_submodule_missing_anew(evidence->review->parts);
    if (submodule == NULL)
        return;
    bool is_outage = outage_happened(&evidence->review->parts->outage);
    AUTO_FREE char *why = xasprintf("%s could not be fetched", submodule);
    struct check check = {.name = "checkout", .command = "git submodule update"};
    check_rule_out(&check, is_outage ? CAUSE_OUTAGE : CAUSE_REFUSED, why);
    check_report(&check, results);
    check_release(&check);
    record_partial(evidence->review->record);
}

void evidence_run_checks(struct evidence *evidence)
{
    struct cell *cell = evidence->main;
    if (cell_judge_steps(cell))
        thread_for_each(cell->plan->check_count + evidence->transplant_count, CHECKS_AT_ONCE,
                        run_main_task, evidence);
    const struct prepared *head = sides_prepare(cell->context.sides, SIDE_HEAD);
    const struct prepared *base = base_for_egress(evidence, head);
    if (base->advice != NULL)
        record_advice(evidence->review->record, "%s", base->advice);

    struct report *results = report_new();
    add_missing_submodule(evidence, results);
    cell_report(cell, results);
    run_matrix(evidence, results);
    add_egress(evidence, head, base, results);
    egress_point_out_sources(evidence->review, head, base, results);
    add_supply(evidence, results);
    results->new_tests = new_tests_report(evidence->transplants, evidence->transplant_count,
                                          &evidence->shape.test_files);

    LOCKED(&evidence->lock);
    evidence->results = results;
}

struct cell *evidence_cell(struct evidence *evidence)
{
    return evidence->main;
}

struct report *evidence_results(struct evidence *evidence)
{
    return evidence->results;
}

bool evidence_awaits_retry(const struct evidence *evidence)
{
    return conclusion_awaits_evidence(evidence->results) &&
           deadline_left_ms(record_retry_deadline(evidence->review->record)) <=
               REPORT_LONGEST_RETRY_MS;
}

static void add_steps(struct evidence *evidence, enum side side, struct report *report)
{
    const struct prepared *prepared = sides_peek(evidence->main->context.sides, side);
    for (enum step step = 0; prepared != NULL && step < STEP_COUNT; step++) {
        const struct trial *trial = &prepared->steps[step].shown;
        if (trial->ending == END_NONE)
            continue;
        struct step_result *result = ARRAY_PUSH(report->steps, report->step_count);
        *result = (struct step_result){
            .name = xstrdup(step_name(step)),
            .command = xstrdup(plan_command(evidence->main->choice->plans[side], step)),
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
    const struct prepared *head = sides_peek(evidence->main->context.sides, SIDE_HEAD);
    /* A base that was built while this review waited has saved it nothing. */
    report->warm = head != NULL && head->is_warm && evidence->review->request->waited_ms == 0;
    report->has_warm = true;
    report->has_steps = true;
    add_steps(evidence, SIDE_HEAD, report);
    add_steps(evidence, SIDE_BASE, report);

    AUTO(report) results = copy_results(evidence);
    report->checks = TAKE(results->checks);
    report->check_count = results->check_count;
    report->refused_egress = TAKE(results->refused_egress);
    report->refused_count = results->refused_count;
    report->new_tests = TAKE(results->new_tests);
    report->probes = TAKE(results->probes);
    report->probe_count = results->probe_count;
    report->coverage = TAKE(results->coverage);
    report->mutants = TAKE(results->mutants);
    report->mutant_count = results->mutant_count;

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

bool evidence_is_remarkable(struct evidence *evidence)
{
    AUTO(report) results = copy_results(evidence);
    return describe_is_remarkable(results);
}

bool evidence_snapshot(struct evidence *evidence, enum side side, struct snapshot **out,
                       bool *sound, struct error *err)
{
    if (!evidence_await_head(evidence, err))
        return false;
    const struct prepared *prepared = sides_prepare(evidence->main->context.sides, side);
    if (prepared->snapshot == NULL)
        return cell_explain_obstacle(prepared, err);
    *out = prepared->snapshot;
    if (sound != NULL)
        *sound = prepared_is_sound(prepared);
    return true;
}

bool evidence_rebuild(struct evidence *evidence, struct guest *guest, bool *built,
                      struct error *err)
{
    const char *command = plan_command(evidence->main->choice->plans[SIDE_HEAD], STEP_BUILD);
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
    if (!evidence_await_all(evidence, err))
        return false;
    for (size_t i = 0; i < evidence->main->plan->check_count && *broken == NULL; i++) {
        const struct check *check = &evidence->main->checks[i];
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
