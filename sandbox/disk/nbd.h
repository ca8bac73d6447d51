/* nbd.h: a disk as a network block device, on a socket that QEMU inherits. Only reads
 * and writes are offered. A guest may have taken over QEMU, so requests are hostile. */
#pragma once

#include "sandbox/disk/disk.h"

#define NBD_CHUNK (256 * KIB)

MUST_USE bool nbd_greet(int socket, const struct disk *disk, struct error *err);

/* Answers one request, through `chunk`. It has no deadline: shut the socket down to
 * end it. ERR_CLOSED means that the client has left. */
MUST_USE bool nbd_answer(int socket, struct disk *disk, char chunk[static NBD_CHUNK],
                         struct error *err);
