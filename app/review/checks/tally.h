/* tally.h: one run of a command, and the sum of its runs on one side. */
#pragma once

#include "app/protocol/check.h"
#include "app/review/checks/results.h"
#include "base/deadline.h"

enum ending {
    END_NONE, /* it has not run */

    /* These are the code's own. */
    END_PASSED,
    END_FAILED,
    END_CANNOT_START,
    END_TIMED_OUT,
    END_NO_MEMORY,
    END_NO_DISK,
    END_CRASHED, /* the guest did, as when its kernel panics */

    /* These count for nobody. The output's first line is the cause. */
    END_LOST,    /* the host or an upstream failed */
    END_NO_TIME, /* the review's ran out */
    END_BLOCKED, /* an earlier step failed */
};

struct trial {
    enum ending ending;
    int exit_code;
    int64_t duration_ms;
    char *output;
    bool left_work; /* its failure kept later commands or modules from running */
    struct results results;
    struct strlist refused;   /* host names */
    struct deadline retry_at; /* if it was lost: what an upstream asked for */
};

/* AUTO_TRIAL trial = {0}; */
#define AUTO_TRIAL __attribute__((cleanup(trial_release))) struct trial
void trial_release(struct trial *trial);

/* True if it says something about the code. */
bool trial_counts(const struct trial *trial);

struct tally {
    /* Runs that count, and how many of them: */
    unsigned runs;
    unsigned failures;  /* did not pass */
    unsigned explained; /* failed, ran to the end, and named a failing test */
    unsigned stopped;   /* hit a limit, crashed, or left a report that is cut short */
    unsigned whole;     /* had their runner say that it had finished */
    unsigned damaged;   /* left a report that could not be read in full */
    unsigned empty;     /* ran no test that we know of */
    unsigned vouching;  /* passed, or finished with passing tests that they did not name */

    int64_t fewest_tests, most_tests; /* run or skipped, in one run */
    int64_t longest_ms;
    int64_t spent_ms;
    int64_t early_ms; /* what an early run really took, which those two leave out */
    bool remembered;  /* an earlier review made the runs */

    struct tests tests;
    struct strlist refused;

    /* These two have no tests and no refused names. */
    struct trial shown; /* the first failure, or else the first run */
    struct trial halt;  /* a run that did not count, after which none is made */
};

#define AUTO_TALLY __attribute__((cleanup(tally_release))) struct tally
void tally_release(struct tally *tally);

/* Takes the trial's tests. */
void tally_add(struct tally *tally, struct trial *trial);

/* The same for an early run, which had to compile as well. The repeats are planned as if it
 * had taken `usual_ms`. */
void tally_add_early(struct tally *tally, struct trial *trial, int64_t usual_ms);

/* No run took longer than this. A limit for the next one starts from it. */
int64_t tally_most_ms(const struct tally *tally);

/* For the tally of a step, which has no tests. *out starts as {0}. */
void tally_copy_step(const struct tally *tally, struct tally *out);

static inline bool tally_is_halted(const struct tally *tally)
{
    return tally->halt.ending != END_NONE;
}

static inline bool tally_always_fails(const struct tally *tally)
{
    return tally->runs > 0 && tally->failures == tally->runs;
}

/* True if `head` had a name refused that `base` did not try. */
bool tally_refused_anew(const struct tally *head, const struct tally *base);

/* The report's `head` or `base` of a check, for the caller to own. */
struct check_side tally_report(const struct tally *tally);
