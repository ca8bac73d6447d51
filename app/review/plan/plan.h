/* plan.h: the commands of a review: the config's, and detected ones where it is silent. */
#pragma once

#include "app/review/plan/detect.h"

enum step { STEP_SETUP, STEP_BUILD, STEP_SERVICES, STEP_COUNT };

const char *step_name(enum step step);

struct planned_check {
    char *name;
    char *command;
    char *missing_tool; /* if not NULL, the check cannot run */
};

struct plan {
    char *steps[STEP_COUNT]; /* NULL where there is nothing to run */
    bool detected[STEP_COUNT];
    struct planned_check *checks;
    size_t check_count;
};

/* Projects that need one of `missing_tools` add no step. A pure function. */
void plan_compose(const struct config *config, const struct detection *found,
                  const struct strlist *missing_tools, struct plan *out);
void plan_release(struct plan *plan);
