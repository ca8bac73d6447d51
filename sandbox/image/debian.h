/* debian.h: Debian's packages, fetched and verified by mmdebstrap. */
#pragma once

#include "base/strlist.h"
#include "sandbox/image/tree.h"

#define IMAGE_DEBIAN_SUITE "trixie"

struct image_debian {
    const char *mirror;   /* a URL or a sources.list file; NULL for mmdebstrap's choice */
    const char *proxy;    /* NULL for that of the environment, if any */
    const char *no_proxy; /* likewise */
};

/* Appends the packages of a preset. An unknown one is ERR_INVALID. */
MUST_USE bool image_debian_preset(const char *name, struct strlist *out, struct error *err);

/* Installs a system with these packages, without root if need be. It takes
 * minutes, so mmdebstrap shows its progress on standard error. */
MUST_USE bool image_debian_install(const struct image_debian *debian,
                                   const struct strlist *packages, struct image_tree *tree,
                                   struct error *err);

/* Unpacks the generic kernel, and runs nothing from its package. */
MUST_USE bool image_debian_unpack_kernel(const struct image_debian *debian, struct image_tree *tree,
                                         struct error *err);
