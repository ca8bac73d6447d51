/* workflow.h: the Linux jobs that a repository's workflows run on pull requests. */
#pragma once

#include "guest/plan/workflow/job.h"

struct ci_jobs {
    struct ci_job *items; /* the likeliest to be the project's own test job comes first */
    size_t count;
};

void workflows_read(const struct tree *tree, const struct installed *installed,
                    struct ci_jobs *out);
void ci_jobs_release(struct ci_jobs *jobs);

/* Its first test; or if that cannot run, a later one that is as good; or NULL. */
const struct ci_task *ci_job_test(const struct ci_job *job);

/* The first task that cannot run, up to and including `task`; or NULL. */
const struct ci_task *ci_job_obstacle(const struct ci_job *job, const struct ci_task *task);
