/* scratch.h: the files of VMs and snapshots. They have no names, so nothing can
 * reach one without its descriptor, and the kernel frees it with its last holder. */
#pragma once

#include <sys/types.h>

#include "base/span.h"

/* An empty file that a jail may write to: on the disk of `folder`, or in memory.
 * `label` shows in /proc. */
MUST_USE bool scratch_on_disk(const char *folder, const char *label, int *out, struct error *err);
MUST_USE bool scratch_in_memory(const char *label, int *out, struct error *err);

/* Makes the file read-only for every jail, and replaces *fd with a descriptor to
 * match. Whoever wrote it must have gone. One in memory is sealed as well. */
MUST_USE bool scratch_freeze(int *fd, struct error *err);

/* Opens a file that has a name, such as an image's, so that a jail can read it
 * and cannot write to it. */
MUST_USE bool scratch_open_shared(const char *path, int *out, struct error *err);

/* A read-only descriptor of the same file, with a position of its own. */
MUST_USE bool scratch_reopen(int fd, int *out, struct error *err);

/* All of the bytes. A failure leaves errno set. */
MUST_USE bool scratch_write_at(int fd, off_t at, struct span bytes);

/* False if the file system cannot make `to` share the blocks of `from`. */
MUST_USE bool scratch_reflink(int from, int to);

/* Fills the empty file `to`: by reflink, or else leaving out holes and zeros. */
MUST_USE bool scratch_copy(int from, int to, struct error *err);

/* A checksum of the contents, against accidents and not against attackers. */
MUST_USE bool scratch_checksum(int fd, uint64_t *out, struct error *err);

/* The bytes that the file takes up. */
uint64_t scratch_size(int fd);

/* Fails if the file system that holds the file is full. */
MUST_USE bool scratch_check_room(int fd, struct error *err);

bool scratch_has_reflinks(const char *folder);

/* Removes the names that a killed process had no time to. */
void scratch_sweep(const char *folder);
