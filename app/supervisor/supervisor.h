/* supervisor.h: starting the roles, and stopping them in the right order. */
#pragma once

#include "app/settings/settings.h"

/* Runs a worker and, unless it is NULL, the `front` role as children that die with
 * this process. If either ends, so does the other. Returns the exit status. */
int supervisor_run(const struct settings *settings, const char *front);

/* A web role on its own needs no supervisor: this process becomes it. Returns
 * only if that fails. */
int supervisor_become_web(const struct settings *settings);
