/* cell.h: one plan's steps and checks, on both sides. A review has its main cell, and one more
 * for each cell of the config's matrix. One thread at a time. */
#pragma once

#include "app/review/checks/early_run.h"

struct cell {
    const struct review *review;
    struct choice *choice;
    const struct plan *plan; /* base's, whose checks are both sides' */
    struct check_context context;
    struct check steps[STEP_COUNT]; /* each has a name only if it failed on head */
    char *step_names[STEP_COUNT];
    struct check *checks;    /* one for each of the plan's */
    struct early_run *early; /* of the first of those, or NULL */
};

/* Takes the choice, and borrows the rest. */
NONNULL_RESULT struct cell *cell_new(struct choice *choice, const struct removals *removals);
void cell_free(struct cell *cell);

/* Starts the first check on head, if it need not wait for cell_prepare(). */
void cell_start_early(struct cell *cell);

/* Prepares head, and base meanwhile if `base_too`. Fails only if the sandbox does, outside
 * any step. */
MUST_USE bool cell_prepare(struct cell *cell, bool base_too, struct error *err);

/* False if every check's result on base is remembered. */
bool cell_needs_base(const struct cell *cell);

/* Judges any step that failed on head. True if the checks can run; if not, they are ruled out. */
bool cell_judge_steps(struct cell *cell);

/* Any thread may run a check of its own. */
void cell_run_check(struct cell *cell, size_t index);

/* Appends the failed steps and the checks to the report's `checks`. */
void cell_report(const struct cell *cell, struct report *report);

/* The error of a side that has no snapshot. */
MUST_USE bool cell_explain_obstacle(const struct prepared *prepared, struct error *err);
