/* drive.h: a disk while a VMM uses it. A whole disk is handed over as its file. An
 * overlay is served by a thread, and the VMM then has none of its files. */
#pragma once

#include "sandbox/disk/disk.h"

enum drive_kind { DRIVE_FILE, DRIVE_NBD, DRIVE_FUSE };

struct drive;

/* Whether this process can serve overlays in that way. */
MUST_USE bool drive_probe(enum drive_kind kind, struct error *err);

/* `kind` is for an overlay. Until drive_stop(), nothing else may read or write the disk. */
MUST_USE bool drive_start(struct disk *disk, enum drive_kind kind, struct drive **out,
                          struct error *err);

/* For the VMM: a socket under DRIVE_NBD, else a file. It stays the drive's. */
int drive_fd(const struct drive *drive);

/* Fails if the host's disk is full, or a request has failed. The guest's disk is then
 * unsound, and the caller must end the VMM. Any thread may call. */
MUST_USE bool drive_check(const struct drive *drive, struct error *err);

/* Once the VMM has gone. */
void drive_stop(struct drive *drive);
void drive_free(struct drive *drive);
DEFINE_CLEANUP(drive)
