/* probing.h: what the probes of one review share. One thread, which holds no VM between calls. */
#pragma once

#include "app/review/checks/cell.h"
#include "app/review/probes/language.h"
#include "app/review/repo/diff.h"

/* In a guest: the scripts of guest/probes, and what they record. */
#define PROBING_FOLDER "/tmp/probe"
#define PROBING_PYTHON "/usr/bin/python3 -I " PROBING_FOLDER

#define PROBING_MAX_SOURCE_BYTES (4 * MIB)

struct covered_line {
    const struct diff_file *file;
    uint32_t line;
};

struct probing {
    const struct review *review;
    struct cell *cell;
    struct report *results;
    struct strlist sources; /* the changed files that are neither tests nor tools */
    struct strlist edited;  /* those with new lines, which run at the diff's line numbers */

    enum probe_kind probe; /* the one that is running, */
    struct deadline by;    /* and its time */

    /* Added lines that a test runs, and whose edit would reach that test. */
    struct covered_line *covered;
    size_t covered_count;
};

/* Leaves `summary` empty if the change gives it nothing to do. */
typedef bool probe_fn(struct probing *probing, struct buf *summary, struct error *err);
MUST_USE probe_fn probe_coverage, probe_mutants, probe_sanitizers, probe_package;

/* True if there are checks that look like tests, and all of them always passed on head. */
bool probing_tests_pass(const struct probing *probing);

/* What one run of those checks took. */
int64_t probing_tests_ms(const struct probing *probing);

bool probing_changes(const struct strlist *paths, enum language language);

/* A fork of the side, in TIER_TASK, with the scripts and a list of `files`. */
MUST_USE bool probing_start(const struct probing *probing, enum side side,
                            const struct strlist *files, struct guest **out, struct error *err);

/* Has that guest build and run instrumented code from now on, for the probe that is running. */
MUST_USE bool probing_instrument(const struct probing *probing, struct guest *guest,
                                 struct error *err);

/* Has the next build compile all C and C++ again. */
MUST_USE bool probing_touch_sources(const struct probing *probing, struct guest *guest,
                                    struct error *err);

/* Both fail if the probe's time runs out or the VM is lost, and the first if `build` does.
 * A `limit_ms` other than 0 is for each check, and reaching it is a failure of the tests. */
MUST_USE bool probing_build(const struct probing *probing, enum side side, struct guest *guest,
                            struct error *err);
MUST_USE bool probing_test(const struct probing *probing, struct guest *guest, int64_t limit_ms,
                           bool *passed, struct error *err);

/* Runs the running probe's script, and decodes its answer. Release *out whatever the result. */
MUST_USE bool probing_collect(const struct probing *probing, struct guest *guest,
                              const struct shape *shape, void *out, struct error *err);

/* Fails unless the trial ended by the code's own doing, and in the probe's time. */
MUST_USE bool probing_check_trial(const struct probing *probing, const struct trial *trial,
                                  struct error *err);

/* For a command's limit. It is never 0. */
int64_t probing_left_ms(const struct probing *probing);

/* Adds a guest's text to a finding's body, as a block that stays text. */
void probing_add_block(struct buf *body, struct span text);
