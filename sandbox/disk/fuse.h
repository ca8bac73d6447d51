/* fuse.h: a disk as a regular file, which is all that Firecracker can use. The file is
 * the root of a FUSE mount that is attached nowhere, so only a descriptor reaches it.
 * The kernel frames each request, and a hostile VMM chooses its place and size. */
#pragma once

#include "sandbox/disk/disk.h"

#define FUSE_PAYLOAD_MAX (256 * KIB)
#define FUSE_MESSAGE_MAX (FUSE_PAYLOAD_MAX + 4 * KIB)

/* Takes /dev/fuse, and the right to mount that sandbox_contain() gives. *file is an
 * O_PATH descriptor. The serving process must not open it: if it were killed, it
 * would wait for its own answer to close it. */
MUST_USE bool fuse_mount(int *device, int *file, struct error *err);

/* Answers the request that is waiting, if any, through `message`. */
MUST_USE bool fuse_answer(int device, struct disk *disk, char message[static FUSE_MESSAGE_MAX],
                          struct error *err);
