/* planner.h: how one commit is built and checked. A pure function of its files and the image.
 *
 * The request is an object, in which every key is optional:
 *   setup, build, services  the config's commands. An empty one turns the step off
 *   checks                  [{name, command, source}], if the config or base has settled them
 *   checks_given            true if the config settled them
 *   ci_env                  base's, which a change's own workflow cannot alter for the checks
 *   env, tools, packages    the config's
 *   exact                   names in `tools` for which no other version will do
 *   workflows               whether to read the project's CI
 *   registries, conda       whether those can be reached
 *   prefer_image            whether the image's toolchains will do where nothing is pinned
 *   path                    the PATH that commands have otherwise
 *
 * The answer is a plan, as app/protocol/plan.h describes it. */
#pragma once

#include "guest/plan/ecosystems/installed.h"

/* Adds the tree's problems to the plan's notes. */
NONNULL_RESULT json_t *planner_plan(const json_t *request, const struct tree *tree,
                                    const struct installed *installed);
