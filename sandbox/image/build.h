/* build.h: makes a guest image, from Debian's packages or from a tarball.
 * Nothing that comes from a tarball is run. */
#pragma once

#include "sandbox/image/debian.h"
#include "sandbox/image/image.h"

struct image_recipe {
    const char *name;
    const char *preset;      /* NULL for "full", unless there is a tarball */
    struct strlist packages; /* on top of the preset's */
    const char *tarball;     /* a root file system in place of both; "-" is standard input */
    struct strlist env;      /* "NAME=value", the defaults of every command */
    const char *kernel_from; /* an image to share the kernel of; NULL fetches Debian's */
    struct image_debian debian;
};

/* Finds what is wrong with the request itself. Fails with ERR_INVALID. */
MUST_USE bool image_check_recipe(const struct image_recipe *recipe, struct error *err);

/* Replaces the image in one step, or leaves it as it was. Without `force`, one
 * that was made from the same recipe is kept, and *built is false. Sets the
 * umask, which would otherwise show in the image, and changes to the folder /,
 * so `image_dir` must be absolute. */
MUST_USE bool image_build(const char *image_dir, const struct image_recipe *recipe, bool force,
                          bool *built, struct error *err);
