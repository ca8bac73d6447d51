/* root.h: from a tree of files to a guest's root disk. */
#pragma once

#include "base/json.h"
#include "sandbox/image/tree.h"

#define IMAGE_ENV_LIMIT (16 * KIB)

/* Checks that a review could run in the tree, and adds the guest's user, name
 * and default environment, which is a list of "NAME=value". */
MUST_USE bool image_root_adapt(struct image_tree *tree, const struct strlist *env,
                               struct error *err);

/* An object of Debian packages and their versions; empty for other systems. */
NONNULL_RESULT json_t *image_root_packages(const struct image_tree *tree);

/* Runs mkfs.erofs. The same tree gives the same bytes, whoever owns it. */
MUST_USE bool image_root_write(struct image_tree *tree, const char *mkfs, const char *path,
                               struct error *err);
