/* evidence.h: what running the project shows, on head and on base. */
#pragma once

#include "app/review/context/guest.h"

struct cell;
struct choice;
struct evidence;

/* Takes the choice of a plan, and prepares head:
 * checkout, setup, build, services. A step that fails is evidence; only a
 * failure of the sandbox outside any step is an error. */
MUST_USE bool evidence_prepare(struct choice *choice, struct evidence **out, struct error *err);
void evidence_free(struct evidence *evidence);
DEFINE_CLEANUP(evidence)

/* Runs the checks and reaches their verdicts. Call it once. */
void evidence_run_checks(struct evidence *evidence);

/* After that, and before other threads start: the main cell, and what evidence_report() will
 * give, to which the probes add. */
NONNULL_RESULT struct cell *evidence_cell(struct evidence *evidence);
NONNULL_RESULT struct report *evidence_results(struct evidence *evidence);

/* After that: whether an outage has cost a result, and may be over soon. */
bool evidence_awaits_retry(const struct evidence *evidence);

/* Sets `steps`, `checks`, `refused_egress`, `new_tests` and the probes' fields, and puts any
 * findings of its own before those that the report has. */
void evidence_report(struct evidence *evidence, struct report *report);

/* The rest is safe in any thread. */

/* Adds the evidence as text for a model, within out's ceiling. */
void evidence_describe(struct evidence *evidence, struct buf *out);

/* The prepared snapshot of a side, borrowed. Base is prepared on first use, in
 * TIER_TASK. If a step failed there, the snapshot is as that step left it, and
 * *sound, unless NULL, is false. */
MUST_USE bool evidence_snapshot(struct evidence *evidence, enum side side, struct snapshot **out,
                                bool *sound, struct error *err);

/* Runs `build` again in a guest whose files were edited. */
MUST_USE bool evidence_rebuild(struct evidence *evidence, struct guest *guest, bool *built,
                               struct error *err);

/* Runs each check that passed on head in a child of `edited`, in TIER_TASK.
 * *broken is the name of one that now fails, borrowed, or NULL. */
MUST_USE bool evidence_recheck(struct evidence *evidence, struct snapshot *edited,
                               const char **broken, struct error *err);
