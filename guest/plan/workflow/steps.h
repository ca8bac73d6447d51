/* steps.h: reads a job's services and steps, through the repository's own composite actions. */
#pragma once

#include "base/document.h"
#include "guest/plan/workflow/job.h"

struct ci_reader {
    const struct tree *tree;
    const struct installed *installed;
    const char *file;
    const struct node *workflow;
    json_t *contexts; /* for expressions. Reading adds to it */
};

void steps_read_job(const struct ci_reader *reader, const struct node *job, struct ci_job *out);

/* The `inputs` of an action or a workflow: what `with` gives, over the defaults in `declared`. */
NONNULL_RESULT json_t *steps_inputs(const json_t *contexts, const struct node *declared,
                                    const struct node *with);

/* A YAML file of the tree, for the caller to free. If it is not valid: NULL, and a problem. */
struct document *steps_load(const struct tree *tree, const char *path);
