/* disk.h: a VM's disk, copy-on-write on any file system.
 *
 * A disk is either whole, in one file, or an overlay: a sparse file with the blocks
 * that were written since it was forked, over the frozen disk that has the rest.
 * One thread at a time may use a disk until it is frozen, and then any may. */
#pragma once

#include "base/span.h"

struct disk;

/* Takes the descriptor. The result is frozen. */
MUST_USE bool disk_from_file(int fd, struct disk **out, struct error *err);

/* A new disk in `folder`, with the bytes of a frozen one. It is a reflink where that
 * works; else an overlay, if `may_overlay`; else a copy. */
MUST_USE bool disk_fork(struct disk *parent, const char *folder, bool may_overlay,
                        struct disk **out, struct error *err);

/* Its files stay for as long as an overlay needs them. */
void disk_free(struct disk *disk);
DEFINE_CLEANUP(disk)

MUST_USE bool disk_freeze(struct disk *disk, struct error *err);

/* Its own file. A VMM can use that only if the disk is whole. */
int disk_file(const struct disk *disk);
bool disk_is_whole(const struct disk *disk);
uint64_t disk_size(const struct disk *disk);

/* A range that passes the end is ERR_PROTOCOL. */
MUST_USE bool disk_read(const struct disk *disk, uint64_t at, char *to, size_t len,
                        struct error *err);
MUST_USE bool disk_write(struct disk *disk, uint64_t at, struct span bytes, struct error *err);

/* Fills the empty file `to` with all of it. */
MUST_USE bool disk_copy(const struct disk *disk, int to, struct error *err);
