/* check.h: runs one check, or one step, on head and base until its verdict stands. */
#pragma once

#include "app/review/checks/sides.h"
#include "app/review/checks/verdict.h"

/* What the checks of a review share. */
struct check_context {
    const struct review *review;
    struct sides *sides;
    const struct base_cache *cache;
    const struct removals *removals;
    int64_t repeat_budget_ms;
};

struct check {
    const char *name;
    const char *command;
    const struct planned_check *planned; /* NULL for a step */
    enum step step;
    bool refused_in_setup; /* of a step: it may lack what setup was newly refused */
    const char *lacks;     /* as in struct grounds */
    struct tally head, base;

    /* Set by check_run() or check_rule_out(). */
    struct judgement judgement;
    char *summary;
};

void check_release(struct check *check);

/* Each run is in a fresh VM of TIER_TASK. The tallies may hold runs already. Of their tests,
 * only those that failed are left. */
void check_run(const struct check_context *context, struct check *check);

/* Gives it the verdict `not_run`, without a run. */
void check_rule_out(struct check *check, enum cause cause, const char *why);

/* Appends it to the report's `checks`. */
void check_report(const struct check *check, struct report *report);
