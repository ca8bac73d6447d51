/* tree.h: the files of one commit, as detection sees them.
 * A folder is "" for the root, or else a path that ends in a slash. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

struct tree {
    const struct strlist *files;

    /* Appends a file of the list, up to out's ceiling. */
    bool (*read)(void *context, const char *path, struct buf *out);
    void *context;
};

bool tree_has(const struct tree *tree, const char *folder, const char *name);

/* The first of the NULL-terminated `names` that the folder has, or NULL. */
const char *tree_first(const struct tree *tree, const char *folder, const char *const *names);

/* True if the name of a file in or below the folder fits the pattern. Others' code is left out. */
bool tree_has_any(const struct tree *tree, const char *folder, const char *pattern);

/* The file's text without a byte order mark, for the caller to free. It is
 * empty if the file is missing, too large or unreadable. */
NONNULL_RESULT char *tree_text(const struct tree *tree, const char *folder, const char *name);

/* What follows the last slash. */
NONNULL_RESULT const char *path_name(const char *path);

/* True if one of the path's folders has one of the NULL-terminated names. */
bool path_is_under(const char *path, const char *const *folders);

/* Both go by the usual names. */
bool path_is_test(const char *path);
bool path_is_prose(const char *path);
