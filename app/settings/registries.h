/* registries.h: which review may use which private registry. A review's owner and its
 * gateway both ask. `repository` is "owner/name" or NULL, and `trusted` says that the
 * code comes from someone with write access, or was approved by one. */
#pragma once

#include "app/settings/settings.h"

/* How the names of its settings begin, for the caller to free. */
NONNULL_RESULT char *registry_setting(const char *name);

/* Why the review may not use it, for the caller to free; or NULL if it may. */
char *registry_denial(const struct settings *settings, const char *setting, const char *repository,
                      bool trusted);

/* Removes from settings_share()'s result all credentials but those that the review may use. */
void registries_withhold(json_t *share, const struct settings *settings, const char *repository,
                         bool trusted);
