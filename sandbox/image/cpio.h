/* cpio.h: writes the "newc" archives that Linux unpacks as an initramfs.
 * The kernel reads archives that follow each other as one, so `out` may already
 * hold a finished one. Entries belong to root and have no date. Names have no
 * leading slash, and a folder comes before what is in it. Ask buf_check() last. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

void cpio_add_directory(struct buf *out, const char *name);
void cpio_add_file(struct buf *out, const char *name, mode_t permissions, struct span contents);
void cpio_add_char_device(struct buf *out, const char *name, unsigned major, unsigned minor);
void cpio_finish(struct buf *out);
