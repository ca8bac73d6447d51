/* jobs.h: the durable queue that all workers share.
 *
 * Authors take turns, and so do repositories for jobs that have no author: a new job goes
 * behind its own party's, but not behind another's backlog. The jobs of one lane run one at a time,
 * in the order in which they were added. A claim is a lease. Once another worker has claimed the
 * job, every call with the old lease fails with ERR_CLOSED. */
#pragma once

#include "app/store/work/runs.h"

#define JOB_LEASE_SIZE 33

enum job_queue {
    JOB_QUICK, /* only talks to GitHub, so it never waits for a review to end */
    JOB_REVIEW,
    JOB_QUEUE_COUNT,
};

enum job_stop { JOB_GO_ON, JOB_CANCELLED, JOB_SUPERSEDED };

/* A job either carries out a run, or acts on an event. */
struct job_spec {
    enum job_queue queue;
    bool yields;        /* waits while any job that does not is ready */
    const char *author; /* may be NULL */
    bool alone;         /* a review that waits while another of its author's runs */
    const char *lane;
    int64_t delay_ms;
    int64_t installation_id;
    int64_t repository_id;
    const char *delivery;
    bool redelivered;
    const char *run_id;
    const char *event;
    struct span payload;
};

struct job {
    int64_t id;           /* 0 for no job */
    enum job_queue queue; /* that it was claimed from */
    char lease[JOB_LEASE_SIZE];
    int64_t attempts; /* this one included */
    int64_t age_ms;   /* when it was claimed */
    char *delivery;
    bool redelivered;
    char *run_id; /* or NULL */
    char *event;  /* or NULL */
    struct buf payload;
};

/* AUTO_JOB job = {0}; */
#define AUTO_JOB __attribute__((cleanup(job_release))) struct job
void job_release(struct job *job);

/* Call it in a transaction. */
MUST_USE bool jobs_add(struct db *db, const struct job_spec *spec, struct error *err);

/* Takes the next job that is ready, or whose lease has run out, if there is one. */
MUST_USE bool jobs_claim(struct db *db, enum job_queue queue, int64_t lease_ms, struct job *out,
                         struct error *err);

/* Both say whether the job has been asked to stop. The second renews the lease. */
MUST_USE bool jobs_check(struct db *db, const struct job *job, enum job_stop *stop,
                         struct error *err);
MUST_USE bool jobs_hold(struct db *db, const struct job *job, int64_t lease_ms, enum job_stop *stop,
                        struct error *err);

/* For a run with nothing left to do but tell GitHub: moves its job to the quick
 * queue, with a fresh set of attempts. The lease stays. */
MUST_USE bool jobs_turn_quick(struct db *db, const struct job *job, struct error *err);

/* The way back, for a run that has been announced: ends the lease, and lines the job up as `spec`
 * says, with a fresh set of attempts. Call it in a transaction. */
MUST_USE bool jobs_line_up(struct db *db, const struct job *job, const struct job_spec *spec,
                           struct error *err);

/* Both end the lease. Unless `counts`, this attempt is given back. */
MUST_USE bool jobs_postpone(struct db *db, const struct job *job, int64_t delay_ms, bool counts,
                            struct error *err);
MUST_USE bool jobs_finish(struct db *db, const struct job *job, struct error *err);

/* Asks each job of the lane to stop. Each is still claimed, without delay and
 * from the quick queue, because its check may need concluding. */
MUST_USE bool jobs_stop(struct db *db, const char *lane, enum job_stop why, struct error *err);

/* The same for all runs of a repository. */
MUST_USE bool jobs_cancel_all(struct db *db, int64_t repository_id, struct error *err);

/* Whether a review has been ready for that long, and nobody has claimed it. */
MUST_USE bool jobs_is_review_waiting(struct db *db, int64_t for_ms, bool *out, struct error *err);

/* Whether the run has a job in the lane that was not asked to stop. */
MUST_USE bool jobs_is_wanted(struct db *db, const char *lane, const char *run_id, bool *out,
                             struct error *err);

/* Takes the installation's runs from their workers and queues them again after
 * `delay_ms`, and makes them ready at once. Call the first in a transaction. */
MUST_USE bool jobs_suspend(struct db *db, int64_t installation_id, int64_t delay_ms,
                           struct error *err);
MUST_USE bool jobs_unsuspend(struct db *db, int64_t installation_id, struct error *err);

/* Hands a repository's unfinished runs and their jobs from one installation to
 * another. Call it in a transaction. */
MUST_USE bool jobs_transfer(struct db *db, int64_t repository_id, int64_t from, int64_t to,
                            struct error *err);

/* For a worker that knows itself to be the only one: every holder is dead. A
 * run that was being published waits until its last write has had time to land. */
MUST_USE bool jobs_expire_leases(struct db *db, struct error *err);
