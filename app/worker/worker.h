/* worker.h: the role that turns deliveries into jobs, jobs into review
 * processes, and their reports into what people see on GitHub. */
#pragma once

#include "app/settings/settings.h"

/* Checks every setting that the worker reads. */
MUST_USE bool worker_check_settings(const struct settings *settings, struct error *err);

/* Works until SIGTERM or SIGINT, then drains. Returns the exit status. It takes
 * those signals itself, so any other thread must have them blocked. */
int worker_main(const struct settings *settings);
