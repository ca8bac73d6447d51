/* kernel.h: from Debian's kernel package to what a VMM can boot. */
#pragma once

#include "base/buf.h"

/* Appends the ELF kernel that a bzImage holds in compressed form. */
MUST_USE bool image_kernel_extract(struct span bzimage, struct buf *out, struct error *err);

/* `root` holds the unpacked package. Appends the ELF kernel to `kernel`, and to
 * `modules` an archive of those that a guest needs, numbered in loading order. */
MUST_USE bool image_kernel_convert(const char *root, struct buf *kernel, struct buf *modules,
                                   struct error *err);
