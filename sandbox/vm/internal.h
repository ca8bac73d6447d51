/* internal.h: what the sandbox, its snapshots and its VMs know of each other. */
#pragma once

#include "base/crypto.h"
#include "sandbox/image/image.h"
#include "sandbox/vm/capacity.h"
#include "sandbox/vmm/backend.h"

struct sandbox {
    /* One from sandbox_connect() has nothing but these two. */
    bool is_remote;
    int link;

    char *image_dir;
    char *template_dir;
    char *scratch_dir;
    char *cgroup;
    const struct backend *backend;
    struct machine machine;
    struct capacity *capacity;
    bool can_overlay;
    struct error why_no_overlay;
};

/* Read-only once made, so any number of threads may start VMs from it. */
struct snapshot {
    struct sandbox *sandbox;
    char key[SHA256_HEX_SIZE];
    int64_t handle; /* under a service; a remote one has nothing further */
    bool is_kept;   /* it was loaded from a folder */
    bool is_template;
    int root;
    struct disk *disk;
    struct vmm_saved saved;

    /* As counted against the host's limits. */
    int64_t memory_bytes;
    int64_t disk_bytes;
};

/* sandbox.c. The first of the two guards against emulation that nobody asked for. */
MUST_USE bool sandbox_check_isolation(const struct sandbox *sandbox, struct error *err);

/* snapshot.c. A snapshot with no files yet; count it once it has them. */
NONNULL_RESULT struct snapshot *snapshot_new(struct sandbox *sandbox, const char *key);
void snapshot_count(struct snapshot *snapshot);

/* vm.c. Boots a VM to be saved, on the root and the disk of `blank`. The caller
 * holds a slot for it. */
MUST_USE bool vm_boot(const struct snapshot *blank, int kernel, int initrd, struct vm **out,
                      struct error *err);

/* kept.c. A folder without this file holds no snapshot. */
#define KEPT_CHECKSUMS "checksums"

/* sandbox_load(), for a caller that has the image and its key. */
MUST_USE bool kept_load(struct sandbox *sandbox, const struct image *image, const char *key,
                        const char *path, struct buf *note, struct snapshot **out,
                        struct error *err);

/* template.c. Has the next sandbox_template() boot a new one. */
void template_discard(const struct snapshot *snapshot);
