/* totals.h: a few numbers about each run, so that adding them up reads no report.
 * They are deleted with the run's record. */
#pragma once

#include "app/store/work/runs.h"

struct finding_counts {
    int64_t posted;    /* shown for the first time: on a line, in the summary or on the check */
    int64_t fixed;     /* whose reproducer has come to pass */
    int64_t dismissed; /* by a maintainer */
};

struct run_totals {
    int64_t ended_ms;  /* for the first time: publishing it again does not move this */
    int64_t micro_usd; /* negative if its tokens have no known price */
    bool broke;        /* the change broke a check */
    struct finding_counts findings;
};

/* For a run that has ended. It may be repeated, and counts nothing twice. */
MUST_USE bool totals_note_end(struct db *db, const struct run *run, struct error *err);

/* Does nothing if there is no such run. */
MUST_USE bool totals_add_dismissal(struct db *db, const char *run_id, struct error *err);

MUST_USE bool totals_count_findings(struct db *db, struct finding_counts *out, struct error *err);

/* `run` has its kind, state, repository, times, tokens and `spec.comebacks`, and nothing else. */
typedef void totals_visit_fn(void *context, const struct run *run, const struct run_totals *totals);

/* Visits each run that is on record, oldest first. */
MUST_USE bool totals_each(struct db *db, totals_visit_fn *visit, void *context, struct error *err);
