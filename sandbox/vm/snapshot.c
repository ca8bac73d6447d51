#include <stdio.h>
#include <stdlib.h>

#include "sandbox/jail/scratch.h"
#include "sandbox/vm/internal.h"
#include "sandbox/vm/remote.h"

struct snapshot *snapshot_new(struct sandbox *sandbox, const char *key)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    *snapshot = (struct snapshot){.sandbox = sandbox, .root = -1, .saved = {-1, -1}};
    snprintf(snapshot->key, sizeof snapshot->key, "%s", key);
    return snapshot;
}

void snapshot_count(struct snapshot *snapshot)
{
    int64_t memory_file = (int64_t)scratch_size(snapshot->saved.memory);
    bool in_memory = snapshot->sandbox->backend->needs_sealed_memory;

    /* Sealed or not, a file in memory grows by each hole that a child touches. */
    snapshot->memory_bytes = in_memory ? (int64_t)snapshot->sandbox->machine.memory_bytes : 0;

    /* Kept files are shared by all processes, and have limits of their own. */
    if (!snapshot->is_kept)
        snapshot->disk_bytes =
            (int64_t)scratch_size(disk_file(snapshot->disk)) + (in_memory ? 0 : memory_file);
    capacity_count_snapshot(snapshot->sandbox->capacity, snapshot->memory_bytes,
                            snapshot->disk_bytes);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot == NULL)
        return;
    fd_close(&snapshot->root);
    disk_free(snapshot->disk);
    fd_close(&snapshot->saved.state);
    fd_close(&snapshot->saved.memory);
    if (snapshot->sandbox->is_remote)
        remote_forget(snapshot);
    else
        capacity_count_snapshot(snapshot->sandbox->capacity, -snapshot->memory_bytes,
                                -snapshot->disk_bytes);
    free(snapshot);
}

const char *snapshot_template_key(const struct snapshot *snapshot)
{
    return snapshot->key;
}
