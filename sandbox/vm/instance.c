#include "sandbox/vm/instance.h"

#include <fcntl.h>
#include <stdlib.h>

#include "sandbox/jail/scratch.h"
#include "sandbox/vm/watch.h"

struct instance {
    struct sandbox *sandbox;
    bool has_slot;
    unsigned slot;
    bool to_be_saved;
    bool is_of_template;

    /* Holds the root and this VM's own disk, and is completed by instance_save(). */
    struct snapshot *files;
    struct drive *drive;
    struct vmm vmm;
    struct watch *watch;
    struct error death;
};

static struct instance *instance_new(const struct snapshot *parent, bool to_be_saved)
{
    struct instance *instance = xcalloc(1, sizeof *instance);
    *instance = (struct instance){.sandbox = parent->sandbox,
                                  .to_be_saved = to_be_saved,
                                  .is_of_template = parent->is_template,
                                  .files = snapshot_new(parent->sandbox, parent->key),
                                  .vmm = VMM_INIT};
    return instance;
}

void instance_free(struct instance *instance)
{
    if (instance == NULL)
        return;
    watch_free(instance->watch);
    jail_free(instance->vmm.jail);
    drive_free(instance->drive);
    fd_close(&instance->vmm.calls);
    fd_close(&instance->vmm.streams);
    fd_close(&instance->vmm.control);
    fd_close(&instance->vmm.state);
    fd_close(&instance->vmm.memory);
    snapshot_free(instance->files);
    if (instance->has_slot)
        capacity_release(instance->sandbox->capacity, instance->slot);
    free(instance);
}

static bool fork_files(struct instance *instance, const struct snapshot *parent, struct error *err)
{
    const struct sandbox *sandbox = instance->sandbox;
    struct snapshot *files = instance->files;
    return sandbox_check_isolation(sandbox, err) &&
           scratch_reopen(parent->root, &files->root, err) &&
           disk_fork(parent->disk, sandbox->scratch_dir, sandbox->can_overlay, &files->disk, err) &&
           drive_start(files->disk, sandbox->backend->overlay_drive, &instance->drive, err);
}

/* `spec` says where the guest comes from, and by when. */
static bool launch(struct instance *instance, struct vmm_spec spec, int64_t ttl_ms,
                   struct error *err)
{
    spec.machine = &instance->sandbox->machine;
    spec.root = instance->files->root;
    spec.disk = drive_fd(instance->drive);
    spec.disk_is_served = !disk_is_whole(instance->files->disk);
    spec.to_be_saved = instance->to_be_saved;
    if (!instance->sandbox->backend->start(&spec, &instance->vmm, err))
        return jail_explain(instance->vmm.jail, err);
    if (fcntl(instance->vmm.streams, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "fcntl");
    return watch_start(&instance->vmm, instance->drive, ttl_ms, &instance->watch, err);
}

/* If the VMM gave up on a template, the host may have changed in a way that the key misses. */
static void doubt_parent(const struct instance *instance, const struct error *cause)
{
    if (instance->is_of_template && (cause->kind == ERR_CLOSED || cause->kind == ERR_UNAVAILABLE))
        template_discard(instance->files);
}

bool instance_start(const struct snapshot *parent, const struct vm_options *options,
                    struct instance **out, struct error *err)
{
    AUTO(instance) instance = instance_new(parent, options->to_be_saved);
    instance->has_slot = capacity_take(instance->sandbox->capacity, options->tier,
                                       options->start_by, &instance->slot, err);
    if (!instance->has_slot || !fork_files(instance, parent, err))
        return false;
    struct vmm_spec spec = {.parent = &parent->saved,
                            .kernel = -1,
                            .initrd = -1,
                            .by = deadline_in(RESTORE_PATIENCE_MS)};
    if (!launch(instance, spec, options->ttl_ms, err)) {
        doubt_parent(instance, err);
        return false;
    }
    *out = TAKE(instance);
    return true;
}

bool instance_boot(const struct snapshot *blank, int kernel, int initrd, struct instance **out,
                   struct error *err)
{
    AUTO(instance) instance = instance_new(blank, true);
    struct vmm_spec spec = {
        .kernel = kernel, .initrd = initrd, .by = deadline_in(BOOT_PATIENCE_MS)};
    if (!fork_files(instance, blank, err) ||
        !launch(instance, spec, BOOT_PATIENCE_MS + SAVE_PATIENCE_MS, err))
        return false;
    *out = TAKE(instance);
    return true;
}

int instance_calls(const struct instance *instance)
{
    return instance->vmm.calls;
}

int instance_streams(const struct instance *instance)
{
    return instance->vmm.streams;
}

bool instance_check(const struct instance *instance, struct error *err)
{
    return drive_check(instance->drive, err);
}

bool instance_end(struct instance *instance, bool was_waking, struct error *err)
{
    if (instance->death.kind == ERR_NONE) {
        if (watch_end(instance->watch, err) && err->kind == ERR_CLOSED)
            jail_explain(instance->vmm.jail, err);
        jail_stop(instance->vmm.jail);
        instance->death = *err;
    }
    *err = instance->death;
    if (was_waking)
        doubt_parent(instance, err);
    return false;
}

static bool save(struct instance *instance, struct error *err)
{
    struct vmm *vmm = &instance->vmm;
    if (!instance->to_be_saved || instance->death.kind != ERR_NONE)
        return error_set(err, ERR_INVALID, "it has ended, or was not started to be saved");
    if (!watch_end(instance->watch, err))
        return false;
    if (!instance->sandbox->backend->save(vmm, deadline_in(SAVE_PATIENCE_MS), err))
        return jail_explain(vmm->jail, err);

    /* Only when the VMM has gone can nothing change what the children will read. */
    jail_stop(vmm->jail);
    drive_stop(instance->drive);
    return drive_check(instance->drive, err) && scratch_freeze(&vmm->state, err) &&
           scratch_freeze(&vmm->memory, err) && disk_freeze(instance->files->disk, err);
}

bool instance_save(struct instance *instance, struct snapshot **out, struct error *err)
{
    AUTO(instance) owned = instance;
    if (!save(instance, err))
        return false;
    instance->files->saved =
        (struct vmm_saved){TAKE_FD(instance->vmm.state), TAKE_FD(instance->vmm.memory)};
    snapshot_count(instance->files);
    *out = TAKE(instance->files);
    return true;
}
