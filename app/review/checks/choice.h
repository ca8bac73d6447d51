/* choice.h: chooses between the plan that the project's workflow gives and the one that its
 * manifests give. The workflow's is tried on base first, and kept unless it does not work there
 * and the other does. Nothing of the change's has a say. */
#pragma once

#include "app/review/checks/sides.h"
#include "app/review/plan/planner.h"

struct choice {
    const struct review *review;
    struct planner_options options;
    char *label; /* ends the names of a matrix cell's checks, as in " (node 24)"; else empty */
    struct plan *plans[2]; /* by side. Both have the same checks */
    struct base_cache *cache;
    struct sides *sides;

    /* The check that was tried on base, or NULL, and that run, which the caller may take. */
    const struct planned_check *tried;
    struct tally on_base;
};

/* Without `try`, nothing is run, and only an earlier review's choice counts. */
MUST_USE bool choice_make(const struct review *review, bool try, struct choice **out,
                          struct error *err);
void choice_free(struct choice *choice);
DEFINE_CLEANUP(choice)

/* The same plan as `main`, with the versions of one cell of the config's matrix, and without
 * the workflow's extra checks. */
MUST_USE bool choice_for_cell(const struct choice *main, json_t *cell, struct choice **out,
                              struct error *err);

/* Runs base's plan once, and gives each command that ran its outcome. */
MUST_USE bool choice_run_on_base(struct choice *choice, struct error *err);
