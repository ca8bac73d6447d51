/* path.h: what the path of a file in a repository says about it. */
#pragma once

#include "base/base.h"

/* What follows the last slash. */
NONNULL_RESULT const char *path_name(const char *path);

/* True if one of the path's folders has one of the NULL-terminated names. */
bool path_is_under(const char *path, const char *const *folders);

/* Both go by the usual names. */
bool path_is_test(const char *path);
bool path_is_prose(const char *path);
