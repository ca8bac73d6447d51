#include "app/review/checks/tally.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REFUSED 100
#define EXIT_BY_SIGNAL 128

void trial_release(struct trial *trial)
{
    free(trial->output);
    tests_release(&trial->results.tests);
    strlist_release(&trial->refused);
    *trial = (struct trial){0};
}

bool trial_counts(const struct trial *trial)
{
    return trial->ending >= END_PASSED && trial->ending <= END_CRASHED;
}

void tally_release(struct tally *tally)
{
    tests_release(&tally->tests);
    strlist_release(&tally->refused);
    trial_release(&tally->shown);
    trial_release(&tally->halt);
    *tally = (struct tally){0};
}

static void keep(struct trial *kept, const struct trial *trial)
{
    trial_release(kept);
    *kept = *trial;
    kept->output = span_dup(span_of(trial->output));
    kept->results.tests = (struct tests){0};
    kept->refused = (struct strlist){0};
}

static bool has_stopped_early(const struct trial *trial)
{
    if (trial->ending > END_CANNOT_START || trial->results.state == RESULTS_CUT)
        return true;
    /* Mocha exits with the number of its failures, which may look like a signal. */
    return trial->results.state != RESULTS_WHOLE && trial->exit_code > EXIT_BY_SIGNAL &&
           trial->exit_code <= EXIT_BY_SIGNAL + SIGSYS;
}

static void count_run(struct tally *tally, const struct trial *trial, bool damaged)
{
    const struct results *results = &trial->results;
    bool failed = trial->ending != END_PASSED;
    bool stopped = has_stopped_early(trial);
    bool finished = !stopped && !damaged;
    int64_t tests = results->ran + results->skipped;

    tally->fewest_tests = tally->runs == 0 ? tests : MIN_OF(tally->fewest_tests, tests);
    tally->most_tests = MAX_OF(tally->most_tests, tests);
    tally->longest_ms = MAX_OF(tally->longest_ms, trial->duration_ms);
    tally->runs++;
    tally->failures += failed;
    tally->explained += failed && finished && results->any_failed;
    tally->stopped += stopped;
    tally->whole += finished && results->state == RESULTS_WHOLE;
    tally->damaged += damaged;
    tally->empty += !damaged && results->ran == 0;
    tally->vouching += (!failed && !results->any_failed) || (finished && results->unnamed > 0);
}

void tally_add(struct tally *tally, struct trial *trial)
{
    for (size_t i = 0; i < trial->refused.len && tally->refused.len < MAX_REFUSED; i++) {
        if (!strlist_has(&tally->refused, trial->refused.items[i]))
            strlist_add(&tally->refused, trial->refused.items[i]);
    }
    tally->spent_ms += trial->duration_ms;
    if (!trial_counts(trial)) {
        keep(&tally->halt, trial);
        return;
    }
    if (tally->runs == 0 || (trial->ending != END_PASSED && tally->failures == 0))
        keep(&tally->shown, trial);
    bool fits = tests_absorb(&tally->tests, &trial->results.tests);
    count_run(tally, trial, !fits || trial->results.state == RESULTS_DAMAGED);
}

void tally_add_early(struct tally *tally, struct trial *trial, int64_t usual_ms)
{
    tally->early_ms = trial->duration_ms;
    tally_add(tally, trial);
    tally->spent_ms = tally->longest_ms = MIN_OF(usual_ms, tally->early_ms);
}

int64_t tally_most_ms(const struct tally *tally)
{
    return MAX_OF(tally->longest_ms, tally->early_ms);
}

void tally_copy_step(const struct tally *tally, struct tally *out)
{
    *out = *tally;
    out->shown = out->halt = (struct trial){0};
    out->refused = (struct strlist){0};
    keep(&out->shown, &tally->shown);
    keep(&out->halt, &tally->halt);
    for (size_t i = 0; i < tally->refused.len; i++)
        strlist_add(&out->refused, tally->refused.items[i]);
}

bool tally_refused_anew(const struct tally *head, const struct tally *base)
{
    for (size_t i = 0; i < head->refused.len; i++) {
        if (!strlist_has(&base->refused, head->refused.items[i]))
            return true;
    }
    return false;
}

/* The summary gives the cause. */
static char *without_cause(const char *output)
{
    const char *end = output == NULL ? NULL : strchr(output, '\n');
    return end == NULL ? NULL : xstrdup(end + 1);
}

struct check_side tally_report(const struct tally *tally)
{
    const struct trial *shown = tally->runs > 0 ? &tally->shown : &tally->halt;
    const struct results *results = &tally->shown.results;
    struct check_side side = {
        .runs = tally->runs,
        .failures = tally->failures,
        .started = tally->runs > 0,
        .exit_code = shown->exit_code,
        .duration_ms = shown->duration_ms,
        .output = tally->runs > 0 ? xstrdup(shown->output) : without_cause(shown->output),
        .timed_out = shown->ending == END_TIMED_OUT,
        .counted = results->ran + results->skipped > 0 ||
                   (results->state == RESULTS_WHOLE && !results->has_groups),
        .tests_run = results->ran,
        .tests_skipped = results->skipped,
        .cached = tally->remembered,
    };
    for (size_t i = 0; i < tally->refused.len; i++)
        strlist_add(&side.refused, tally->refused.items[i]);
    return side;
}
