/* from_workflow.h: what a plan takes from the project's own CI.
 *
 * The job that is likeliest to be the main one gives versions, variables, packages and services.
 * It gives the commands too if all that leads up to its first test can run in a guest. Other
 * jobs add the tests of other folders, languages or databases, and linters. */
#pragma once

#include "guest/plan/draft.h"
#include "guest/plan/ecosystems/detect.h"
#include "guest/plan/workflow/workflow.h"

/* How much of a project's own plan the workflow replaces. */
struct replaced {
    bool setup, build, checks;
};

/* The main job's versions and packages. With `running`, its variables and services too. */
void workflow_add_facts(struct plan_draft *draft, const struct ci_jobs *jobs, bool running);

/* Fills in `replaced` for each project. The draft gets only notes. */
void workflow_choose(struct plan_draft *draft, const struct ci_jobs *jobs,
                     const struct detection *found, struct replaced *replaced, bool *chosen);

/* Adds the commands of the jobs that were chosen, and the linters of the rest. */
void workflow_add_commands(struct plan_draft *draft, const struct ci_jobs *jobs,
                           const bool *chosen);
