/* overlay.h: a small disk for a VMM's requests. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "sandbox/disk/disk.h"
#include "sandbox/jail/scratch.h"

/* All of it fits in a socket, and its last block is not a whole one. */
#define FUZZ_DISK_BYTES (16 * KIB + 512)

static inline struct disk *fuzz_overlay(void)
{
    struct error err = {0};
    int file = -1;
    AUTO(disk) base = NULL;
    struct disk *disk = NULL;
    if (!scratch_in_memory("fuzz", &file, &err) || ftruncate(file, FUZZ_DISK_BYTES) < 0 ||
        !disk_from_file(file, &base, &err) || !disk_freeze(base, &err) ||
        !disk_fork(base, "/tmp", true, &disk, &err))
        abort();
    return disk;
}

/* It has not grown, and no block that counts as written is missing. */
static inline void fuzz_check_overlay(const struct disk *disk)
{
    static char bytes[FUZZ_DISK_BYTES];
    struct error err = {0};
    if (lseek(disk_file(disk), 0, SEEK_END) > (off_t)sizeof bytes ||
        !disk_read(disk, 0, bytes, sizeof bytes, &err))
        abort();
}
