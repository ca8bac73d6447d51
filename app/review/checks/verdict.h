/* verdict.h: what the runs so far mean, and which to make next. Pure functions.
 * docs/using/evidence.md has the rules as a table. */
#pragma once

#include "app/review/checks/comparison.h"

/* All that a verdict rests on. */
struct grounds {
    const struct tally *head, *base;
    const struct removals *removals;
    int64_t limit_ms;  /* of one run */
    bool refused_anew; /* the gateway refused head a name that it needs, and base does not */
    const char *lacks; /* if not NULL: a repository or a part that head alone did not get */
};

struct demand {
    unsigned head, base;
};

struct judgement {
    enum verdict verdict;
    enum cause cause;
    struct comparison tests;
    struct demand needed; /* runs in all, without which the verdict is not safe */
    unsigned wanted;      /* runs on each side that could make it sharper */
    bool needs_fresh_base;
};

#define AUTO_JUDGEMENT __attribute__((cleanup(judgement_release))) struct judgement
void judgement_release(struct judgement *judgement);

/* It holds whenever the runs stop: with too few, it is neither green nor blame. */
struct judgement verdict_of(const struct grounds *grounds);

/* How long the next run of head may take. A hang costs the whole limit only once. */
int64_t verdict_head_limit_ms(const struct grounds *grounds);

struct repeat_policy {
    int64_t budget_ms; /* for the runs on each side that are only wanted */
    int64_t left_ms;   /* of the review */
};

/* The runs to make next, side by side. None once the verdict stands. */
struct demand verdict_next(const struct grounds *grounds, const struct judgement *judgement,
                           const struct repeat_policy *policy);
