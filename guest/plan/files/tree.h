/* tree.h: the files of one commit, as detection sees them.
 * A folder is "" for the root, or else a path that ends in a slash. */
#pragma once

#include "base/json.h"
#include "base/path.h"

#define CHECKOUT "/work/repo"

struct tree {
    const struct strlist *files;

    /* Appends a file of the list, up to out's ceiling. */
    bool (*read)(void *context, const char *path, struct buf *out);
    void *context;

    struct strlist *problems; /* gets a sentence for each file that cannot be parsed */
};

bool tree_has(const struct tree *tree, const char *folder, const char *name);

/* The first of the NULL-terminated `names` that the folder has, or NULL. */
const char *tree_first(const struct tree *tree, const char *folder, const char *const *names);

/* True if the name of a file in or below the folder fits the pattern. Others' code is left out. */
bool tree_has_any(const struct tree *tree, const char *folder, const char *pattern);

/* The file's text without a byte order mark, for the caller to free. It is
 * empty if the file is missing, too large or unreadable. */
NONNULL_RESULT char *tree_text(const struct tree *tree, const char *folder, const char *name);

/* The first path, from the folder, that fits the pattern; or NULL. */
const char *tree_find(const struct tree *tree, const char *folder, const char *pattern);

bool tree_has_folder(const struct tree *tree, const char *folder);

/* A parsed file, for the caller to release, or NULL if it is not valid. */
json_t *tree_json(const struct tree *tree, const char *folder, const char *name);
json_t *tree_toml(const struct tree *tree, const char *folder, const char *name);

/* Where `cd path` leads from the folder, for the caller to free. NULL if it leaves the checkout. */
char *folder_join(const char *folder, const char *path);
