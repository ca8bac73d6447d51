/* odds.h: whether chance explains that something goes wrong more often on head than on
 * base. Pure functions. docs/using/evidence.md explains the numbers. */
#pragma once

#include "base/base.h"

/* Runs on each side: the fewest that can lay blame, and the most that are made. */
#define ODDS_LEAST_RUNS 4
#define ODDS_MOST_RUNS 20

struct odds {
    unsigned head_bad, head_runs;
    unsigned base_bad, base_runs;
};

bool odds_are_worse(struct odds odds);

/* True if chance does not explain it. */
bool odds_lay_blame(struct odds odds);

/* How many runs each side should have had before the odds are looked at again, or 0 if
 * more runs are unlikely to change what they say. */
unsigned odds_runs_wanted(struct odds odds);

/* How many of those it takes before the odds may be put down to chance. */
unsigned odds_runs_needed(struct odds odds);
