/* programs.h: our programs for the guest, which are built into this one. */
#pragma once

#include "base/buf.h"

/* Adds them as an initramfs archive: the agent as /init, then /proxy and /results. */
void programs_add_archive(struct buf *out);
