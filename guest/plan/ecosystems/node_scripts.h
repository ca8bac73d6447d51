/* node_scripts.h: what a script of package.json does, with its pre and post scripts and those that
 * it calls. */
#pragma once

#include "guest/plan/ecosystems/ecosystem.h"

struct node_scripts {
    const json_t *package;
    const char *manager; /* its program */
    bool has_bin;        /* the dependencies' programs are in node_modules/.bin */
};

/* The script that a command such as `npm run --silent lint` runs, or "". The caller frees it. */
NONNULL_RESULT char *script_called(const char *plain);

/* What a script is for, by its name. */
enum ci_role script_role(const char *name);

/* Why the script must not run as it is, from effects.h; or NULL. */
const char *script_obstacle(const json_t *package, const char *name, enum ci_role role);

/* A command for the rest of such a script, for the caller to free. NULL if that cannot be told,
 * or if it is a script of tests and none would be left. With `linters`, those that come before
 * the tests are put there instead, and it is NULL if nothing was taken out. */
char *script_without_obstacles(const struct node_scripts *scripts, const char *name,
                               enum ci_role role, struct buf *linters);
