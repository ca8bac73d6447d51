/* proof.h: the host's own runs of a reproducer.
 * Each is in a fresh VM in TIER_TASK. Nothing else sets a finding's grade. */
#pragma once

#include "app/review/checks/evidence.h"

/* From the weakest to the strongest, but for the last. */
enum proof_grade { PROOF_UNPROVEN, PROOF_REPRODUCED, PROOF_REGRESSION, PROOF_REFUTED };

/* What one run says. */
enum showing { SHOWS_NOTHING, SHOWS_CORRECT, SHOWS_FAULT, SHOWS_ABSENT };

/* All zero is the proof of a finding that has no reproducer. */
struct proof {
    enum proof_grade grade;
    const char *reason; /* for the grade, as a sentence */
    bool ran[2];        /* by side */
    struct vm_result results[2];
};

void proof_release(struct proof *proof);

/* No script runs past `by`. An error leaves the proof unproven. */
MUST_USE bool proof_run(const struct review *review, struct evidence *evidence, const char *script,
                        struct deadline by, struct proof *proof, struct error *err);

/* One run, in a child of `parent`. */
MUST_USE bool proof_run_once(const struct review *review, struct snapshot *parent,
                             const char *purpose, const char *script, struct deadline by,
                             struct vm_result *result, struct error *err);
enum showing proof_showing(const struct vm_result *result);

bool proof_holds(const struct proof *proof);
const char *proof_name(enum proof_grade grade);

/* Adds the grade and the runs for a model, with `limit` bytes of output. */
void proof_describe(const struct proof *proof, size_t limit, struct buf *out);

NONNULL_RESULT json_t *proof_run_to_json(const struct vm_result *result);

/* Adds `reproducer_head` and `reproducer_base`, where they ran. */
void proof_report(const struct proof *proof, json_t *finding);
