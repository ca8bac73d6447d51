/* vm.c: the life of a VM, from a snapshot to its end or to the next snapshot. */
#include <stdlib.h>

#include "base/log.h"
#include "base/thread.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/calls.h"
#include "sandbox/vm/internal.h"
#include "sandbox/vm/watch.h"

/* Generous, since an emulated guest on a busy host must raise no false alarm. */
#define AGENT_PATIENCE_MS MINUTE_MS
#define RESTORE_PATIENCE_MS (3 * MINUTE_MS)
#define BOOT_PATIENCE_MS (15 * MINUTE_MS)
#define SAVE_PATIENCE_MS (10 * MINUTE_MS)

struct vm {
    struct sandbox *sandbox;
    char id[13];
    bool has_slot;
    unsigned slot;
    bool to_be_saved;

    /* Holds the root and this VM's own disk, and is completed by vm_snapshot(). */
    struct snapshot *files;
    struct drive *drive;
    struct vmm vmm;
    struct watch *watch;

    pthread_mutex_t mutex; /* held during a call */
    struct channel channel;
    struct error death; /* why the channel broke */
};

static struct vm *vm_new(const struct snapshot *parent, bool to_be_saved)
{
    struct vm *vm = xcalloc(1, sizeof *vm);
    *vm = (struct vm){.sandbox = parent->sandbox,
                      .to_be_saved = to_be_saved,
                      .files = snapshot_new(parent->sandbox, parent->key),
                      .vmm = VMM_INIT,
                      .mutex = PTHREAD_MUTEX_INITIALIZER};
    crypto_random_id(vm->id, sizeof vm->id);
    return vm;
}

void vm_free(struct vm *vm)
{
    if (vm == NULL)
        return;
    struct error err = {0};
    if (vm->watch != NULL && !watch_end(vm->watch, &err))
        log_debug("VM %s: %s", vm->id, err.message);

    /* The guest goes first, since the gateway may take a while to return. */
    jail_free(vm->vmm.jail);
    watch_free(vm->watch);
    drive_free(vm->drive);
    fd_close(&vm->vmm.calls);
    fd_close(&vm->vmm.streams);
    fd_close(&vm->vmm.control);
    fd_close(&vm->vmm.state);
    fd_close(&vm->vmm.memory);
    snapshot_free(vm->files);
    if (vm->has_slot)
        capacity_release(vm->sandbox->capacity, vm->slot);
    free(vm);
}

const char *vm_id(const struct vm *vm)
{
    return vm->id;
}

/* After a failed call. If the channel broke, ends the VM and finds the cause. */
static bool fail(struct vm *vm, struct error *err)
{
    if (!vm->channel.broken)
        return false;
    if (watch_end(vm->watch, err) && err->kind == ERR_CLOSED)
        jail_explain(vm->vmm.jail, err);
    jail_stop(vm->vmm.jail);
    vm->death = *err;
    return false;
}

static bool is_alive(const struct vm *vm, struct error *err)
{
    if (vm->channel.broken)
        *err = vm->death;
    return !vm->channel.broken;
}

static bool fork_files(struct vm *vm, const struct snapshot *parent, struct error *err)
{
    const struct sandbox *sandbox = vm->sandbox;
    return sandbox_check_isolation(sandbox, err) &&
           scratch_reopen(parent->root, &vm->files->root, err) &&
           disk_fork(parent->disk, sandbox->scratch_dir, sandbox->can_overlay, &vm->files->disk,
                     err) &&
           drive_start(vm->files->disk, sandbox->backend->overlay_drive, &vm->drive, err);
}

/* `spec` says where the guest comes from, and by when. */
static bool launch(struct vm *vm, struct vmm_spec spec, const struct vm_options *options,
                   struct error *err)
{
    spec.machine = &vm->sandbox->machine;
    spec.root = vm->files->root;
    spec.disk = drive_fd(vm->drive);
    spec.disk_is_served = !disk_is_whole(vm->files->disk);
    spec.to_be_saved = vm->to_be_saved;
    if (!vm->sandbox->backend->start(&spec, &vm->vmm, err))
        return jail_explain(vm->vmm.jail, err);
    vm->channel = (struct channel){.fd = vm->vmm.calls, .patience_ms = AGENT_PATIENCE_MS};
    return watch_start(&vm->vmm, vm->drive, options->gateway, options->ttl_ms, &vm->watch, err) &&
           (calls_wake(&vm->channel, spec.by, err) || fail(vm, err));
}

bool vm_start(struct snapshot *parent, const struct vm_options *options, struct vm **out,
              struct error *err)
{
    if (options->ttl_ms <= 0)
        return error_set(err, ERR_TIMEOUT, "no time is left to start a VM");
    AUTO(vm) vm = vm_new(parent, options->to_be_saved);
    vm->has_slot =
        capacity_take(vm->sandbox->capacity, options->tier, options->start_by, &vm->slot, err);
    if (!vm->has_slot || !fork_files(vm, parent, err))
        return error_wrap(err, "cannot start a VM");
    struct vmm_spec spec = {.parent = &parent->saved,
                            .kernel = -1,
                            .initrd = -1,
                            .by = deadline_in(RESTORE_PATIENCE_MS)};
    if (!launch(vm, spec, options, err)) {
        /* The VMM gave up on it: the host may have changed in a way that the key misses. */
        if (parent->is_template && (err->kind == ERR_CLOSED || err->kind == ERR_UNAVAILABLE))
            template_discard(parent);
        return error_wrap(err, "cannot start a VM");
    }
    *out = TAKE(vm);
    return true;
}

bool vm_boot(const struct snapshot *blank, int kernel, int initrd, struct vm **out,
             struct error *err)
{
    AUTO(vm) vm = vm_new(blank, true);
    struct vmm_spec spec = {
        .kernel = kernel, .initrd = initrd, .by = deadline_in(BOOT_PATIENCE_MS)};
    struct vm_options options = {.ttl_ms = BOOT_PATIENCE_MS + SAVE_PATIENCE_MS};
    if (!fork_files(vm, blank, err) || !launch(vm, spec, &options, err))
        return false;
    *out = TAKE(vm);
    return true;
}

static bool save(struct vm *vm, struct error *err)
{
    LOCKED(&vm->mutex);
    struct deadline by = deadline_in(SAVE_PATIENCE_MS);
    if (!vm->to_be_saved)
        return error_set(err, ERR_INVALID, "it was not started with `to_be_saved`");
    if (!is_alive(vm, err) || !(calls_sleep(&vm->channel, by, err) || fail(vm, err)))
        return false;
    watch_quiesce(vm->watch, deadline_in(AGENT_PATIENCE_MS));
    if (!watch_end(vm->watch, err))
        return false;
    if (!vm->sandbox->backend->save(&vm->vmm, by, err))
        return jail_explain(vm->vmm.jail, err);

    /* Only when the VMM has gone can nothing change what the children will read. */
    jail_stop(vm->vmm.jail);
    drive_stop(vm->drive);
    return drive_check(vm->drive, err) && scratch_freeze(&vm->vmm.state, err) &&
           scratch_freeze(&vm->vmm.memory, err) && disk_freeze(vm->files->disk, err);
}

bool vm_snapshot(struct vm *vm, struct snapshot **out, struct error *err)
{
    AUTO(vm) owned = vm;
    if (!save(vm, err))
        return error_wrap(err, "cannot save the VM");
    vm->files->saved = (struct vmm_saved){TAKE_FD(vm->vmm.state), TAKE_FD(vm->vmm.memory)};
    snapshot_count(vm->files);
    *out = TAKE(vm->files);
    return true;
}

bool vm_run(struct vm *vm, const struct vm_command *command, struct vm_result *result,
            struct error *err)
{
    LOCKED(&vm->mutex);
    return is_alive(vm, err) && (calls_run(&vm->channel, command, result, err) || fail(vm, err)) &&
           drive_check(vm->drive, err);
}

bool vm_read_file(struct vm *vm, const char *path, struct buf *out, struct error *err)
{
    LOCKED(&vm->mutex);
    return is_alive(vm, err) && (calls_read(&vm->channel, path, out, err) || fail(vm, err));
}

bool vm_write_file(struct vm *vm, const char *path, struct span bytes, struct error *err)
{
    LOCKED(&vm->mutex);
    return is_alive(vm, err) && (calls_write(&vm->channel, path, bytes, err) || fail(vm, err));
}
