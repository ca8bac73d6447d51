/* plan_try.h: the host's proof that an amended plan works, in fresh VMs of TIER_TASK.
 * An error says why it does not, and `output` gets what the failing command printed. */
#pragma once

#include "app/review/checks/choice.h"

struct plan_try {
    struct choice *choice; /* NULL until one has been planned */
    char *amendment;
    bool was_cut_short; /* by an outage, or for want of time */
    bool runs_suite;
    int64_t failed_tests; /* with no fault planted */
    bool notices_fault;
};

void plan_try_release(struct plan_try *try);

/* Runs the steps and the suite on base. *most_tests is the largest suite seen so far, which it
 * must match, and may raise. */
MUST_USE bool plan_try_run_suite(struct plan_try *try, int64_t *most_tests, struct buf *output,
                                 struct error *err);

struct planted_fault {
    const char *path;
    struct span before, after;
};

/* After that: makes the edit, builds again, and sees the suite fail. */
MUST_USE bool plan_try_plant_fault(struct plan_try *try, const struct planted_fault *fault,
                                   struct buf *output, struct error *err);
