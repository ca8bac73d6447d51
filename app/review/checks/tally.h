/* tally.h: one run of a command, and the sum of its runs on one side. */
#pragma once

#include "app/protocol/check.h"
#include "app/review/checks/results/tests.h"

enum ending {
    END_NONE, /* it has not run */

    /* These say something about the code. */
    END_PASSED,
    END_FAILED,
    END_CANNOT_START,

    /* These do not. */
    END_TIMED_OUT,
    END_NO_MEMORY,
    END_NO_DISK,
    END_NO_VM, /* the output is the cause */
};

struct trial {
    enum ending ending;
    int exit_code;
    int64_t duration_ms;
    char *output;
    struct tests tests;     /* read only when it failed */
    struct strlist refused; /* host names */
};

/* AUTO_TRIAL trial = {0}; */
#define AUTO_TRIAL __attribute__((cleanup(trial_release))) struct trial
void trial_release(struct trial *trial);

bool trial_failed(const struct trial *trial);

struct tally {
    unsigned runs;        /* that said something about the code */
    unsigned failures;    /* of those */
    unsigned unexplained; /* failures that named no test */
    bool halted;          /* a run said nothing, so no more are made */
    int64_t last_ms;      /* what another run is likely to take */
    int64_t spent_ms;     /* on repeats in this review */

    /* The first failure, or else the first run; but with the tests and refused
     * names of all runs. */
    struct trial shown;
};

#define AUTO_TALLY __attribute__((cleanup(tally_release))) struct tally
void tally_release(struct tally *tally);

void tally_add(struct tally *tally, const struct trial *trial);

static inline bool tally_untried(const struct tally *tally)
{
    return tally->shown.ending == END_NONE;
}

/* A run that passed counts as a pass of every test. */
struct test_count tally_test(const struct tally *tally, const char *name);

/* The report's `head` or `base` of a check, for the caller to own. */
struct check_side tally_report(const struct tally *tally);

/* All of it, for the cache, and the way back. False if `saved` makes no sense. */
NONNULL_RESULT json_t *tally_save(const struct tally *tally);
bool tally_load(const json_t *saved, struct tally *out);
