/* comparison.h: what became of each test, from base to head. A pure function. */
#pragma once

#include "app/review/checks/odds.h"
#include "app/review/checks/removals.h"
#include "app/review/checks/tally.h"

enum fate {
    FATE_PASSED,
    FATE_FIXED,
    FATE_FLAKY,
    FATE_ALREADY_FAILING,
    FATE_BROKEN,
    FATE_SUSPECT,     /* it passes on base and not on head, but chance may explain that */
    FATE_NEW_FAILURE, /* it fails, and base has no result for it */
    FATE_REMOVED,     /* these three pass on base */
    FATE_SKIPPED,
    FATE_MISSING,
    FATE_UNKNOWN, /* no side has a result that matters */
    FATE_COUNT,
};

#define COMPARISON_MAX_NAMES 50

struct comparison {
    size_t counts[FATE_COUNT];
    struct strlist names[FATE_COUNT];  /* the first few */
    unsigned runs_needed, runs_wanted; /* the most that the odds of any test ask for */
    bool only_by_chance;               /* each broken test passes at times */
    /* How many fewer tests head has, where the runner does not name those that pass. */
    int64_t unnamed_fewer;
    bool unnamed_missing; /* and the diff does not account for that */
};

#define AUTO_COMPARISON __attribute__((cleanup(comparison_release))) struct comparison
void comparison_release(struct comparison *comparison);

struct comparison comparison_of(const struct tally *head, const struct tally *base,
                                const struct removals *removals);

/* True if a test that passes on base is neither seen on head, nor removed by the diff. */
bool comparison_lacks_tests(const struct comparison *comparison);
