/* hosts.h: where GitHub is. */
#pragma once

#include "app/settings/settings.h"

/* GITHUB_URL and GITHUB_API_URL, for the caller to free. The second follows
 * from the first unless it is set. */
MUST_USE bool github_hosts(const struct settings *settings, char **web_url, char **api_url,
                           struct error *err);
