/* conda.h: learns where conda-forge is. No package manager in an image knows, but the library
 * that installs toolchains does. It comes from PyPI, so this VM needs the registries. */
#pragma once

#include "sandbox/sandbox.h"

/* The channel's prefix, for the caller to free. The answer is kept in `folder` for as long as
 * the template lasts. `options` and `env` are for a VM that can reach PyPI. ERR_REFUSED if the
 * library could not be had. */
MUST_USE bool conda_find(const char *folder, struct snapshot *template,
                         const struct vm_options *options, const char *const *env, char **out,
                         struct error *err);
