/* schedule.h: decides which runs there should be. No call uses the network, and each
 * belongs in a transaction. A `pull` has just been read from GitHub: events only
 * say when to look, so their order does not matter. */
#pragma once

#include "app/github/app/pulls.h"
#include "app/store/work/jobs.h"
#include "app/store/work/pulls.h"

/* The repository that a new run is in, and the delivery that asked for it. */
struct origin {
    int64_t installation_id;
    int64_t repository_id;
    const char *repository;
    const char *delivery;
};

/* Locks the pull request. Call it before any other function that takes a `pull`. */
MUST_USE bool schedule_lock(struct db *db, const struct origin *origin,
                            const struct github_pull *pull, struct pull_state *out,
                            struct error *err);

/* Where the run's job stands among those that wait for a review process. A run that has a
 * check first goes through the quick queue, to show it as queued. */
struct job_spec schedule_place(const struct run *run);

/* Sets all that the spec says of the pull request. */
void schedule_note_pull(struct run_spec *spec, const struct github_pull *pull);

/* Why we look at a pull request. A head that has had no review gets one in each case. */
enum review_trigger {
    TRIGGER_EVENT,
    TRIGGER_REDELIVERY, /* so does one whose review failed or was skipped */
    TRIGGER_RESUME,     /* reopened or resumed: also one whose review was cancelled */
};

/* Stops the runs that are out of date, and queues a review if one is due. */
MUST_USE bool schedule_follow(struct db *db, const struct origin *origin,
                              const struct github_pull *pull, bool paused,
                              enum review_trigger trigger, struct error *err);

/* Queues what a maintainer asked for, unless just that is under way. */
MUST_USE bool schedule_command(struct db *db, const struct origin *origin,
                               const struct github_pull *pull, enum run_kind kind,
                               const struct run_spec *asked, char run_id[static RUN_ID_SIZE],
                               struct error *err);

/* Queues a later review like `run`, which has ended, unless there have been enough. */
MUST_USE bool schedule_comeback(struct db *db, const struct run *run, struct error *err);

MUST_USE bool schedule_cancel(struct db *db, struct pull_key key, struct error *err);

/* Queues a failed run again if it has a report, so that only publishing is repeated. */
MUST_USE bool schedule_republish(struct db *db, const struct origin *origin, const char *run_id,
                                 bool *queued, struct error *err);

/* Queues a run that has a report again, so that only publishing is repeated. */
MUST_USE bool schedule_conclude_anew(struct db *db, const struct origin *origin,
                                     const struct run *run, struct error *err);

/* The same for the pull request's last review, if that has ended and still stands. */
MUST_USE bool schedule_restate(struct db *db, const struct origin *origin,
                               const struct github_pull *pull, struct error *err);

/* Queues the checks of a merge queue's commit: once, unless they are wanted `again`.
 * `target` names its base. */
MUST_USE bool schedule_merge(struct db *db, const struct origin *origin, const char *head,
                             const struct run_spec *target, bool again, struct error *err);
MUST_USE bool schedule_cancel_merge(struct db *db, int64_t repository_id, const char *head,
                                    struct error *err);

/* The first queues a run that only shows `error` on the commit's check. The
 * second only makes it show in `glovebox runs`. */
MUST_USE bool schedule_failed_review(struct db *db, const struct origin *origin,
                                     int64_t pull_number, const char *head, const char *error,
                                     struct error *err);
MUST_USE bool schedule_record_failure(struct db *db, const struct origin *origin,
                                      int64_t pull_number, const char *error, struct error *err);
