/* system_packages.h: what a workflow gets from apt, a plan gets from conda-forge. */
#pragma once

#include "guest/plan/workflow/job.h"

/* Takes in a command if it is apt's. `plain` is from shell_plain(). */
bool system_packages_read(const char *plain, const struct installed *installed, const char *source,
                          struct ci_job *job);

/* True if the command is one of apt's. */
bool system_packages_is_command(const char *plain);
