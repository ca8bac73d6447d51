/* job.h: one job of a workflow, with one cell of its matrix filled in. */
#pragma once

#include "guest/plan/ecosystems/installed.h"

struct ci_job {
    char *name;
    char *source;       /* its file and line */
    bool only_setup;    /* it prepares for a coding agent, and has no checks */
    struct strlist env; /* "NAME=value", for all its steps */
    struct pins pins;
    struct strlist tools;    /* the names of the toolchains that it sets up */
    struct strlist packages; /* by conda-forge's names */
    struct strlist services; /* commands that start them */
    struct strlist service_tools;
    struct strlist notes;
    struct ci_task *tasks;
    size_t task_count;
};

void ci_job_release(struct ci_job *job);

/* Just past its last task. */
static inline struct ci_task *ci_job_end(const struct ci_job *job)
{
    return job->tasks == NULL ? NULL : job->tasks + job->task_count;
}

/* Adds a task with no role yet. It borrows all that it is given. */
NONNULL_RESULT struct ci_task *ci_job_add_task(struct ci_job *job, struct span text,
                                               const char *folder, const struct strlist *env,
                                               const char *source);

/* Sets a variable in a list of "NAME=value". Those that suit only GitHub's runners are dropped. */
void ci_env_set(struct strlist *env, struct span name, const char *value);
