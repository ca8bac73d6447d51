/* public.h: the settings as a process may have them that holds no secret. */
#pragma once

#include "app/settings/settings.h"

/* For settings_import(). It also lacks the names of the secrets' files. */
NONNULL_RESULT json_t *settings_without_secrets(const struct settings *s);
