/* task.h: one attempt at one job, on a thread of its own.
 * All that it stores or posts is conditional on its still holding the lease. */
#pragma once

#include <stdatomic.h>

#include "app/github/app/repo.h"
#include "app/store/inbox/inbox.h"
#include "app/store/work/jobs.h"
#include "app/worker/jobs/options.h"

/* What the worker's threads share. */
struct worker {
    const struct settings *settings;
    struct worker_options options;
    struct db *db;
    struct inbox_reader *inbox;
    struct github_app *app;
};

struct task {
    const struct worker *worker;
    struct job job;
    struct github_repo *repo; /* NULL until task_open_repo() */
    int64_t wait_ms;          /* the least that task_retry() waits */

    /* Also set by the dispatcher's thread. */
    _Atomic enum job_stop stop;
    atomic_bool dropped; /* the lease is lost, or the worker is leaving */
};

typedef bool task_change(struct db *db, void *context, struct error *err);

/* Takes the place of any that is open. */
MUST_USE bool task_open_repo(struct task *task, int64_t installation_id, int64_t repository_id,
                             const char *name, struct error *err);

/* Whether the operator serves the owner of `repository`, which is owner/name. */
MUST_USE bool task_serves(const struct task *task, const char *repository, bool *out,
                          struct error *err);

/* Where the open repository is now. */
struct whereabouts {
    int64_t installation_id; /* 0 if the App cannot reach it */
    bool served;
};

MUST_USE bool task_locate_repo(struct task *task, struct whereabouts *out, struct error *err);

/* Hands the repository's unfinished runs over. For an owner who is not served, they go on only
 * to conclude their checks. Call it in a transaction. */
MUST_USE bool task_transfer_runs(struct db *db, int64_t repository_id, int64_t from,
                                 struct whereabouts to, struct error *err);

/* Brings `stop` and `dropped` up to date. Any thread may call. */
MUST_USE bool task_refresh(struct task *task, bool renew_lease, struct error *err);

/* Each makes the change in one transaction. The second also ends the job, and
 * its `change` may be NULL. */
MUST_USE bool task_commit(struct task *task, task_change *change, void *context, struct error *err);
MUST_USE bool task_finish(struct task *task, task_change *change, void *context, struct error *err);

/* Fails if earlier attempts have used up all that the job has. That happens
 * only when they died with their worker, which this job may be the cause of. */
MUST_USE bool task_may_try(const struct task *task, struct error *err);

/* Leaves the job for another attempt. False if that is of no use, in which case
 * the caller must see to the job's end. */
bool task_retry(struct task *task, const struct error *cause);

/* The same for a job with no attempts left, for as long as an outage may last. */
bool task_wait_out_outage(struct task *task, const struct error *cause);
