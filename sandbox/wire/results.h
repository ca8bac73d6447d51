/* results.h: the file in which guest/results tells the host how a check's tests went.
 *
 * It is lines of UTF-8. The first is "results STATE UNNAMED_PASSED UNNAMED_SKIPPED".
 * Each other line is a letter, a space and a name that no other line has:
 *
 *   P, F, S   a test that passed, failed or was skipped
 *   p, f      a file or package that passed or failed, and is not counted as a test
 *   >         in place of a name, a line of the last failure's own output
 *
 * The code under test can write it too, so the host trusts none of it. */
#pragma once

#include "base/base.h"
#include "sandbox/wire/layout.h"

#define RESULTS_PROGRAM "/run/glovebox/results"
/* Not on the disk, which the check may fill. */
#define RESULTS_FILE "/dev/shm/glovebox-results"
/* Where runners are asked to write their reports. */
#define RESULTS_REPORTS GUEST_WORK "/reports"

#define RESULTS_MAX_TESTS 500000
#define RESULTS_MAX_NAME 300
#define RESULTS_MAX_DETAIL (2 * KIB)
#define RESULTS_MAX_BYTES (64 * MIB)

/* From the best to the worst. A run has the worst state of all its runners. */
enum results_state {
    RESULTS_NONE,    /* no test runner was recognised */
    RESULTS_WHOLE,   /* the runner said that it had finished */
    RESULTS_OPEN,    /* its format does not say */
    RESULTS_CUT,     /* it stopped early */
    RESULTS_DAMAGED, /* its report could not be read in full */
    RESULTS_STATE_COUNT,
};

static const char *const results_state_names[] = {"none", "whole", "open", "cut", "damaged"};
