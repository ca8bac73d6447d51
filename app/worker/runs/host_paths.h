/* host_paths.h: keeps this host's folders out of what is shown on GitHub. */
#pragma once

#include "app/protocol/report.h"
#include "app/settings/settings.h"

/* Each puts the name of a setting in the place of its path. *text is on the heap, or NULL. */
void host_paths_hide(const struct settings *settings, char **text);
void host_paths_hide_in_report(const struct settings *settings, struct report *report);
