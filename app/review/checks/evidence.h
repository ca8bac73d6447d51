/* evidence.h: what running the project shows, on head and on base. */
#pragma once

#include "app/review/context/guest.h"

struct cell;
struct choice;
struct evidence;

/* One thread gathers it, with the functions up to evidence_settle(). */
NONNULL_RESULT struct evidence *evidence_new(const struct review *review);

/* Says that the review has a plan, and will not be started again. */
void evidence_begin(struct evidence *evidence);

/* Takes the choice of a plan, and prepares head:
 * checkout, setup, build, services. A step that fails is evidence; only a
 * failure of the sandbox outside any step is an error. */
MUST_USE bool evidence_prepare(struct evidence *evidence, struct choice *choice, struct error *err);
void evidence_free(struct evidence *evidence);
DEFINE_CLEANUP(evidence)

/* Runs the checks and reaches their verdicts. Call it once. */
void evidence_run_checks(struct evidence *evidence);

/* After that: the main cell, and what evidence_report() will
 * give, to which the probes add. */
NONNULL_RESULT struct cell *evidence_cell(struct evidence *evidence);
NONNULL_RESULT struct report *evidence_results(struct evidence *evidence);

/* After that: whether an outage has cost a result, and may be over soon. */
bool evidence_awaits_retry(const struct evidence *evidence);

/* Says that no more is to come. Unless it `stands`, all that waits for it fails. */
void evidence_settle(struct evidence *evidence, bool stands);

/* Sets `steps`, `checks`, `refused_egress`, `new_tests` and the probes' fields, and puts any
 * findings of its own before those that the report has. */
void evidence_report(struct evidence *evidence, struct report *report);

/* The rest is safe in any thread, and waits for as much of the evidence as it needs. */

#define EVIDENCE_PENDING 0
#define EVIDENCE_ABANDONED (-1)

/* The monotonic time at which it was settled, or one of those two. It does not wait. */
int64_t evidence_settled_ms(struct evidence *evidence);

/* Waits for evidence_begin() or evidence_settle(). */
void evidence_await_beginning(struct evidence *evidence);

/* The first waits until head is prepared, and the second until it is settled. */
MUST_USE bool evidence_await_head(struct evidence *evidence, struct error *err);
MUST_USE bool evidence_await_all(struct evidence *evidence, struct error *err);

/* Once it is settled: whether it shows anything but checks that pass. */
bool evidence_is_remarkable(struct evidence *evidence);

/* Once it is settled: adds it as text for a model, within out's ceiling. */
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
