/* tree.h: a guest's files, laid out in a folder on the host.
 * Its links are meant for the guest, so nothing here follows one out of the
 * folder. All of it belongs to the caller, who need not be root. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/buf.h"

/* The user who runs commands in a guest. */
#define IMAGE_USER_ID 1000

struct image_tree;

/* Creates the folder, whose path must be absolute and free of links. */
MUST_USE bool image_tree_new(const char *directory, struct image_tree **out, struct error *err);

/* Leaves the folder in place. */
void image_tree_free(struct image_tree *tree);
DEFINE_CLEANUP(image_tree)

const char *image_tree_directory(const struct image_tree *tree);

/* The latest date that unpacking has kept. All else is dated later than this. */
time_t image_tree_newest(const struct image_tree *tree);

struct image_filter {
    const char *const *drop; /* fnmatch() patterns, up to a NULL; folders go whole */
    time_t undated_from;     /* files this new lose their date; 0 keeps all */
};

/* Unpacks a tar stream, compressed or not. Devices, pipes and set-id bits are
 * left out. Owners are lost, so what IMAGE_USER_ID could do, everyone can. */
MUST_USE bool image_tree_unpack(struct image_tree *tree, int fd, struct image_filter filter,
                                struct error *err);

/* Paths have no leading slash. Both replace what is there, and make parents. */
MUST_USE bool image_tree_add_file(struct image_tree *tree, const char *path, struct span contents,
                                  struct error *err);
MUST_USE bool image_tree_add_directory(struct image_tree *tree, const char *path, mode_t mode,
                                       struct error *err);

/* Gives folders their modes. Nothing can be added afterwards. */
MUST_USE bool image_tree_finish(struct image_tree *tree, struct error *err);

/* These follow links as the guest would. A missing file is ERR_NOT_FOUND. */
MUST_USE bool image_tree_read(const struct image_tree *tree, const char *path, struct buf *out,
                              struct error *err);
bool image_tree_has_program(const struct image_tree *tree, const char *path);
