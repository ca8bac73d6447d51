/* sandbox_settings.h: the SANDBOX_ settings. */
#pragma once

#include "app/review/config/config.h"
#include "app/settings/settings.h"
#include "sandbox/sandbox.h"

/* Creates the data folder if need be. The result points into the settings. */
MUST_USE bool sandbox_settings_load(const struct settings *settings, struct sandbox_options *out,
                                    struct error *err);

/* Makes the VMs as large as a repository asks, or as the operator's limits let it. Appends a
 * sentence to `advice` for each limit that was in the way. */
void sandbox_settings_enlarge(const struct settings *s, struct vm_size wanted,
                              struct sandbox_options *options, struct strlist *advice);
