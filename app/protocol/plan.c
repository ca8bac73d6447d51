#include "app/protocol/plan.h"

#include <stdlib.h>

static const char *const step_names[] = {"tools", "setup", "build", "services", NULL};

static const struct field outcome_fields[] = {
    {FIELD(plan_outcome, passed, BOOL, REQUIRED)},
    {FIELD(plan_outcome, output, TEXT, REQUIRED)},
    {0},
};
static const struct shape outcome_shape = {sizeof(struct plan_outcome), outcome_fields, NULL};

static const struct field step_fields[] = {
    {FIELD(planned_step, name, ENUM, REQUIRED), .names = step_names},
    {FIELD(planned_step, command, TEXT, REQUIRED)},
    {FIELD(planned_step, network, BOOL, REQUIRED)},
    {FIELD(planned_step, fills_cache, BOOL, OPTIONAL)},
    {FIELD(planned_step, source, TEXT, REQUIRED)},
    {FIELD(planned_step, outcome, POINTER, OPTIONAL), .shape = &outcome_shape},
    {0},
};
static const struct shape step_shape = {sizeof(struct planned_step), step_fields, NULL};

static const struct field check_fields[] = {
    {FIELD(planned_check, name, TEXT, REQUIRED)},
    {FIELD(planned_check, command, TEXT, REQUIRED)},
    {FIELD(planned_check, source, TEXT, REQUIRED)},
    {FIELD(planned_check, extra, BOOL, OPTIONAL)},
    {FIELD(planned_check, missing_tool, TEXT, OPTIONAL)},
    {FIELD(planned_check, outcome, POINTER, OPTIONAL), .shape = &outcome_shape},
    {0},
};
const struct shape planned_check_shape = {sizeof(struct planned_check), check_fields, NULL};

static const struct field tool_fields[] = {
    {FIELD(planned_tool, name, TEXT, REQUIRED)},
    {FIELD(planned_tool, fetched, BOOL, REQUIRED)},
    {FIELD(planned_tool, version, TEXT, OPTIONAL)},
    {FIELD(planned_tool, source, TEXT, OPTIONAL)},
    {0},
};
static const struct shape tool_shape = {sizeof(struct planned_tool), tool_fields, NULL};

static const struct field plan_fields[] = {
    {FIELD(plan, version, INT, REQUIRED)},
    {FIELD(plan, env, JSON, REQUIRED)},
    {FIELD(plan, ci_env, TEXTS, REQUIRED)},
    {FIELD(plan, tool_env, TEXTS, OPTIONAL)},
    {FIELD(plan, tools, ARRAY, REQUIRED), .shape = &tool_shape,
     .count = offsetof(struct plan, tool_count)},
    {FIELD(plan, packages, TEXTS, REQUIRED)},
    {FIELD(plan, steps, ARRAY, REQUIRED), .shape = &step_shape,
     .count = offsetof(struct plan, step_count)},
    {FIELD(plan, checks, ARRAY, REQUIRED), .shape = &planned_check_shape,
     .count = offsetof(struct plan, check_count)},
    {FIELD(plan, altered, TEXTS, OPTIONAL)},
    {FIELD(plan, notes, TEXTS, REQUIRED)},
    {FIELD(plan, from_workflow, BOOL, REQUIRED)},
    {0},
};
const struct shape plan_shape = {sizeof(struct plan), plan_fields, NULL};

const char *step_name(enum step step)
{
    return step_names[step];
}

void plan_free(struct plan *plan)
{
    if (plan != NULL)
        codec_release(&plan_shape, plan);
    free(plan);
}

struct planned_step *plan_step(const struct plan *plan, enum step step)
{
    for (size_t i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].name == step)
            return &plan->steps[i];
    }
    return NULL;
}

const char *plan_command(const struct plan *plan, enum step step)
{
    const struct planned_step *found = plan_step(plan, step);
    return found == NULL ? NULL : found->command;
}
