/* sandbox_settings.h: the SANDBOX_ settings. */
#pragma once

#include "app/settings/settings.h"
#include "sandbox/sandbox.h"

/* Creates the data folder if need be. The result points into the settings. */
MUST_USE bool sandbox_settings_load(const struct settings *settings, struct sandbox_options *out,
                                    struct error *err);
