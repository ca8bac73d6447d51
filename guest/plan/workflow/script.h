/* script.h: takes a step's `run` apart into tasks, and tells what each is for. */
#pragma once

#include "guest/plan/workflow/job.h"

struct ci_script {
    const char *text; /* with its expressions filled in */
    const char *title;
    const char *folder;
    const struct strlist *env;
    const char *source;
    const char *refusal; /* why it must not run, or NULL */
};

void script_read(const struct ci_script *script, const struct tree *tree,
                 const struct installed *installed, struct ci_job *job);
