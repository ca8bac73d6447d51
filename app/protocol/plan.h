/* plan.h: how one commit is built and checked. The planner in a guest writes it, so its text
 * is a repository's. docs/using/plan.md describes its JSON. */
#pragma once

#include "app/protocol/codec.h"

enum step { STEP_TOOLS, STEP_SETUP, STEP_BUILD, STEP_SERVICES, STEP_COUNT };

const char *step_name(enum step step);

/* The `source` of what the config gives. */
#define PLAN_FROM_CONFIG "the config"

/* How a command went under `glovebox plan --try`. */
struct plan_outcome {
    bool passed;
    char *output;
};

struct planned_step {
    enum step name;
    char *command;
    bool network;
    bool fills_cache; /* and does nothing else, so a check gives the same result without it */
    char *source;
    struct plan_outcome *outcome; /* NULL unless it was tried */
};

struct planned_check {
    char *name;
    char *command;
    char *source;
    bool extra; /* a workflow's linter or further test, left out if it does not work on base */
    char *missing_tool; /* if not NULL, the check cannot run */
    struct plan_outcome *outcome;
};
extern const struct shape planned_check_shape;

struct planned_tool {
    char *name;
    bool fetched;           /* or else it is the image's */
    char *version, *source; /* NULL if nothing pins it */
};

struct plan {
    int64_t version;
    json_t *env;             /* for every command */
    struct strlist ci_env;   /* the part of it that is the workflow's, as "NAME=value" */
    struct strlist tool_env; /* the names of those that the toolchains bring */
    struct planned_tool *tools;
    size_t tool_count;
    struct strlist packages;
    struct planned_step *steps;
    size_t step_count;
    struct planned_check *checks;
    size_t check_count;
    struct strlist altered; /* checks to which this commit gives another command or variables */
    struct strlist notes;
    bool from_workflow;
};
extern const struct shape plan_shape;

void plan_free(struct plan *plan);
DEFINE_CLEANUP(plan)

/* Both give NULL where there is nothing to run. */
struct planned_step *plan_step(const struct plan *plan, enum step step);
const char *plan_command(const struct plan *plan, enum step step);
