/* proof.h: the host's own runs of a reproducer.
 * Each is in a fresh VM in TIER_TASK. Nothing else sets a finding's grade. */
#pragma once

#include "app/review/checks/evidence.h"
#include "app/review/repo/diff.h"

/* All zero is the proof of a finding that has no reproducer. */
struct proof {
    enum proof_level grade;
    bool refuted;        /* the script passes on head */
    bool unfinished;     /* through no fault of the script: time ran out, or `lost` */
    bool lost;           /* the host kept losing a run's VM */
    bool base_is_broken; /* so the script, which does not pass there, could not be graded */
    const char *reason;  /* for the grade, as a sentence */
    bool ran[2];         /* by side */
    struct vm_result results[2];
};

void proof_release(struct proof *proof);

/* Whether the change adds those lines in place of no others. `file` may be NULL. */
bool proof_code_is_new(const struct diff_file *file, uint32_t first, uint32_t last);

/* No script runs past `by`. `is_new` is from proof_code_is_new(), and counts only where base
 * cannot be built. An error leaves the proof unproven. */
MUST_USE bool proof_run(const struct review *review, struct evidence *evidence, const char *script,
                        bool is_new, struct deadline by, struct proof *proof, struct error *err);

/* One run, in a child of `parent`. If the host loses the VM, it is made again in another. */
MUST_USE bool proof_run_once(const struct review *review, struct snapshot *parent,
                             const char *purpose, const char *script, struct deadline by,
                             struct vm_result *result, struct error *err);
enum script_result proof_read_run(const struct vm_result *result);

bool proof_holds(const struct proof *proof);

/* Adds how one run ended, for a model, with `limit` bytes of its output. */
void proof_describe_run(const char *where, const struct vm_result *result, size_t limit,
                        struct buf *out);

/* Adds the grade and the runs for a model, with `limit` bytes of output. */
void proof_describe(const struct proof *proof, size_t limit, struct buf *out);

/* The first run on that side, for the caller to own, or NULL if there was none. */
struct script_run *proof_keep_run(const struct proof *proof, enum side side);
