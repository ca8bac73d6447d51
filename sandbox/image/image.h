/* image.h: guest images on disk. docs/operators/images.md describes the format.
 * An open image never changes, so any thread may read it. */
#pragma once

#include "base/strlist.h"

#define IMAGE_FORMAT_VERSION 1
#define IMAGE_DEFAULT "default"

#define IMAGE_KERNEL_FILE "vmlinux"
#define IMAGE_ROOT_FILE "root.erofs"
#define IMAGE_MODULES_FILE "modules.cpio"
#define IMAGE_MANIFEST_FILE "image.json"
#define IMAGE_MANIFEST_LIMIT MIB

/* The paths are absolute and free of links. They lead to the same bytes for as
 * long as the image is open, even if its name is rebuilt meanwhile. */
struct image {
    char *name;
    char *id;        /* SHA-256 of the contents, in hex */
    char *recipe;    /* a digest of what it was built from; may be empty */
    char *source;    /* the preset, or "tarball"; may be empty */
    char *directory; /* holds the three files below */
    char *kernel;    /* an ELF file */
    char *root;      /* EROFS */
    char *modules;   /* a whole newc archive of /modules/NN-name.ko */
    uint64_t bytes;  /* of the three together */
    int lock_fd;     /* keeps a rebuild from removing them */
};

/* The name may come from a repository's config. Fails with ERR_INVALID. */
MUST_USE bool image_check_name(const char *name, struct error *err);

/* A missing image is ERR_NOT_FOUND, and the message says how to build it. */
MUST_USE bool image_open(const char *image_dir, const char *name, struct image **out,
                         struct error *err);
void image_free(struct image *image);
DEFINE_CLEANUP(image)

/* Appends the names, sorted. A missing folder has none. */
MUST_USE bool image_list(const char *image_dir, struct strlist *out, struct error *err);
