/* choice.h: chooses between the plan that the project's workflow gives and the one that its
 * manifests give. The workflow's is tried on base first, and kept unless it does not work there
 * and the other does. A model's repair that an earlier review proved goes before both. Nothing of
 * the change's has a say. */
#pragma once

#include "app/review/checks/sides.h"
#include "app/review/plan/planner.h"

enum fitness { FITNESS_UNTRIED, FIT, UNFIT, FITNESS_UNKNOWN };

struct choice {
    const struct review *review;
    struct planner_options options;
    struct config *amendment; /* that of `options`, if it is this choice's own */
    char *label; /* ends the names of a matrix cell's checks, as in " (node 24)"; else empty */
    struct plan *plans[2]; /* by side. Both have the same checks */
    struct base_cache *cache;
    struct sides *sides;

    /* The check that was tried on base, or NULL, and its runs, which the caller may take. */
    const struct planned_check *tried;
    struct tally on_base, on_head;
    enum fitness fitness;
    bool is_unshared; /* only this pull request's reviews make it, so it gets no layer */

    /* If it is an earlier review's amendment: its text, and the choice that it amends. */
    char *recalled;
    struct choice *original;
};

/* Runs nothing: only an earlier review's choice counts. *out starts as NULL. Free it whatever
 * the result. */
MUST_USE bool choice_make(const struct review *review, struct choice **out, struct error *err);

/* Tries it on base where there is another, which takes its place if only that works. */
MUST_USE bool choice_try(struct choice **choice, struct error *err);
void choice_free(struct choice *choice);
DEFINE_CLEANUP(choice)

/* Whether the plan runs the project's suite on base. It is tried, unless it has been. */
enum fitness choice_fitness(struct choice *choice);

/* The plan of `original` with an amendment, for `review`, which may be another one's view.
 * A refusal is as for amendment_parse(). */
MUST_USE bool choice_amended(const struct review *review, const struct choice *original,
                             struct span amendment, struct choice **out, struct error *err);

/* Has later reviews whose plan is that of `original` start from this amendment. */
void choice_remember_amendment(const struct choice *original, const char *amendment);

/* The same plan as `main`, with the versions of one cell of the config's matrix, and without
 * the workflow's extra checks. */
MUST_USE bool choice_for_cell(const struct choice *main, json_t *cell, struct choice **out,
                              struct error *err);

/* Runs base's plan once, gives each command that ran its outcome, and remembers the results. */
MUST_USE bool choice_run_on_base(struct choice *choice, struct error *err);
