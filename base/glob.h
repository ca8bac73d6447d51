/* glob.h: matching a path in a repository against a pattern, as .gitignore does. */
#pragma once

#include "base/base.h"

/* `*`, `?` and `[...]` stay within one part of the path, and a part that is
 * `**` stands for any number of parts. A pattern with no slash but a final one
 * matches at any depth. One that matches a folder matches all that is in it. */
bool glob_matches_path(const char *pattern, const char *path);
