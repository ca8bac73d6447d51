/* accounts.h: GITHUB_ALLOWED_ACCOUNTS, who are served besides the App's owner. */
#pragma once

#include "app/settings/settings.h"

MUST_USE bool accounts_load(const struct settings *settings, struct strlist *out,
                            struct error *err);

bool accounts_include(const struct strlist *accounts, struct span account);
