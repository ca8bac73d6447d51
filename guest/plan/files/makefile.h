/* makefile.h: what a Makefile's rules say, as far as that shows without running it. */
#pragma once

#include "base/span.h"
#include "base/strlist.h"

/* The command that runs its tests, for the caller to free, or NULL. */
char *makefile_test_command(struct span makefile);

/* A bare `make` is no build where it runs the tests, or where the file is a list of chores. */
bool makefile_builds_by_default(struct span makefile);

/* The recipe of a target, as it is written. Empty if there is none. */
struct span makefile_recipe(struct span makefile, const char *target);

/* Adds those of the targets in the list, and theirs in turn, up to a limit. */
void makefile_add_prerequisites(struct span makefile, struct strlist *targets);
