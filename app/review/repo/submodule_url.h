/* submodule_url.h: what a URL in .gitmodules means. Pure. */
#pragma once

#include "base/span.h"

/* The HTTP form of `url`, with no user's name, for the caller to free. One that starts with a
 * dot is taken from `parent`, which may be NULL. NULL if it names nothing on a server. */
char *submodule_url_resolve(const char *parent, struct span url);

/* True if both are the same repository, as GitHub sees it: in any case, and with ".git" or not. */
bool submodule_url_equal(const char *a, const char *b);
