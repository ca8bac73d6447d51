#include "app/review/checks/odds.h"

#define MIDDLE_RUNS 10
/* Four failures against four passes takes 0.39% of the 0.5% that we allow. With this
 * level for all other counts, test_odds.c shows that the sum stays within it. */
#define BLAME_LEVEL 0.002
/* Three failures in ten, against none, are worth ten more runs. Two are not. */
#define PROMISING_LEVEL 0.11

static double choose(unsigned n, unsigned k)
{
    double ways = k <= n;
    for (unsigned i = 1; i <= k && i <= n; i++)
        ways = ways * (n - i + 1) / i;
    return ways;
}

/* Fisher's exact test: the chance that head gets this many of the bad runs, or more,
 * if they fall at random. */
static double chance_of(struct odds odds)
{
    unsigned bad = odds.head_bad + odds.base_bad;
    double ways = 0;
    for (unsigned on_head = odds.head_bad; on_head <= bad; on_head++)
        ways += choose(odds.head_runs, on_head) * choose(odds.base_runs, bad - on_head);
    return ways / choose(odds.head_runs + odds.base_runs, bad);
}

bool odds_are_worse(struct odds odds)
{
    return odds.head_bad * odds.base_runs > odds.base_bad * odds.head_runs;
}

bool odds_lay_blame(struct odds odds)
{
    if (!odds_are_worse(odds) || MIN_OF(odds.head_runs, odds.base_runs) < ODDS_LEAST_RUNS)
        return false;
    bool steady = odds.head_bad == odds.head_runs && odds.base_bad == 0;
    return steady || chance_of(odds) <= BLAME_LEVEL;
}

unsigned odds_runs_wanted(struct odds odds)
{
    unsigned runs = MIN_OF(odds.head_runs, odds.base_runs);
    if (!odds_are_worse(odds) || odds_lay_blame(odds) || runs >= ODDS_MOST_RUNS)
        return 0;
    if (runs < ODDS_LEAST_RUNS)
        return ODDS_LEAST_RUNS;
    if (runs < MIDDLE_RUNS)
        return MIDDLE_RUNS;
    bool never_good = odds.head_bad == odds.head_runs;
    return never_good || chance_of(odds) <= PROMISING_LEVEL ? ODDS_MOST_RUNS : 0;
}

unsigned odds_runs_needed(struct odds odds)
{
    unsigned wanted = odds_runs_wanted(odds);
    if (wanted == MIDDLE_RUNS && chance_of(odds) <= PROMISING_LEVEL)
        return MIDDLE_RUNS;
    return MIN_OF(wanted, ODDS_LEAST_RUNS);
}
