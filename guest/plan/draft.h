/* draft.h: a plan while it is being put together. */
#pragma once

#include "guest/plan/ecosystems/installed.h"

#define DRAFT_CONFIG "the config" /* as a source */

enum draft_stage { DRAFT_TOOLS, DRAFT_SETUP, DRAFT_BUILD, DRAFT_SERVICES, DRAFT_STAGES };

struct draft_step {
    struct strlist commands;
    struct strlist sources;
};

struct plan_draft {
    const json_t *request; /* see planner.h */
    const struct tree *tree;
    const struct installed *installed;

    struct draft_step steps[DRAFT_STAGES];
    json_t *checks; /* as in the answer */
    bool has_tests;
    bool has_workflow_tests;
    bool from_workflow;

    struct pins pins;
    struct strlist wanted;   /* the names of toolchains */
    struct strlist packages; /* by conda-forge's names */
    struct strlist services; /* the names of the toolchains of those that are started */
    struct strlist ci_env;   /* "NAME=value", from the workflow */
    struct strlist altered;  /* settled checks that this commit would run in another way */
    struct strlist notes;
};

void plan_draft_release(struct plan_draft *draft);

/* Adds a command to a step, unless it has the same. A NULL command adds nothing. */
void draft_add(struct plan_draft *draft, enum draft_stage stage, const char *folder,
               const struct strlist *env, const char *command, const char *source);

/* Likewise a check. If its name is taken, `variant` is added to it. Returns it, or NULL. */
json_t *draft_add_check(struct plan_draft *draft, const char *name, const char *variant,
                        const char *command, const char *source);

/* Wants the toolchain of each program that the script runs. */
void draft_want_for(struct plan_draft *draft, const char *script);
