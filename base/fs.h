/* fs.h: whole files and folders on the host. Errors name the path. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/strlist.h"

/* Appends the file to out, up to its ceiling. A missing one is ERR_NOT_FOUND. */
MUST_USE bool fs_read(const char *path, struct buf *out, struct error *err);

/* Replaces the file in one step, and syncs it: readers see all or nothing. */
MUST_USE bool fs_write(const char *path, struct span bytes, mode_t mode, struct error *err);

/* Creates the folder and any missing parents. */
MUST_USE bool fs_make_dirs(const char *path, mode_t mode, struct error *err);

/* Removes a file or a tree, following no link. A missing one is no error. */
MUST_USE bool fs_remove_tree(const char *path, struct error *err);

/* Appends the names in a folder, sorted, without "." and "..". */
MUST_USE bool fs_list(const char *path, struct strlist *out, struct error *err);

/* The absolute path of a program, from PATH or the system's usual folders. */
MUST_USE bool fs_find_program(const char *name, char **out, struct error *err);
