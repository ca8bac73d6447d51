/* supervisor.h: starting the roles. */
#pragma once

#include "app/settings/settings.h"

/* Starts a worker, its signer and, unless it is NULL, the `front` role as children that die
 * with this process. It then goes on as watch.h, and returns only if it cannot start. */
int supervisor_run(const struct settings *settings, const char *front);

/* A web role on its own needs no supervisor: this process becomes it. Returns
 * only if that fails. */
int supervisor_become_web(const struct settings *settings);
