/* vm.c: the half of a VM that talks to the guest. The other half is an instance, in this process or
 * in the one that serves a remote sandbox. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/rpc.h"
#include "base/thread.h"
#include "sandbox/vm/calls.h"
#include "sandbox/vm/instance.h"
#include "sandbox/vm/remote.h"
#include "sandbox/vm/streams.h"

/* Generous, since an emulated guest on a busy host must raise no false alarm. */
#define AGENT_PATIENCE_MS MINUTE_MS

struct vm {
    struct sandbox *sandbox;
    char id[13];
    bool to_be_saved;
    bool is_awake;

    pthread_mutex_t instance_lock; /* since the streams' thread may end it */
    struct instance *instance;
    int line; /* in its place, if the sandbox is remote */

    int wire;
    struct streams *streams;

    pthread_mutex_t mutex; /* held during a call */
    struct channel channel;
    struct error death; /* why the channel broke */
};

static struct vm *vm_new(const struct snapshot *parent, bool to_be_saved)
{
    struct vm *vm = xcalloc(1, sizeof *vm);
    *vm = (struct vm){.sandbox = parent->sandbox,
                      .to_be_saved = to_be_saved,
                      .instance_lock = PTHREAD_MUTEX_INITIALIZER,
                      .line = -1,
                      .wire = -1,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .channel = {.fd = -1, .patience_ms = AGENT_PATIENCE_MS}};
    crypto_random_id(vm->id, sizeof vm->id);
    return vm;
}

void vm_free(struct vm *vm)
{
    if (vm == NULL)
        return;
    struct error err = {0};
    if (vm->streams != NULL && !streams_end(vm->streams, &err))
        log_debug("VM %s: %s", vm->id, err.message);

    /* The guest goes first, since the gateway may take a while to return. */
    instance_free(vm->instance);
    rpc_hang_up(&vm->line);
    streams_free(vm->streams);
    fd_close(&vm->channel.fd);
    fd_close(&vm->wire);
    free(vm);
}

const char *vm_id(const struct vm *vm)
{
    return vm->id;
}

static bool end_instance(struct vm *vm, bool was_waking, struct error *err)
{
    LOCKED(&vm->instance_lock);
    if (vm->sandbox->is_remote)
        return remote_end(vm->line, was_waking, err);
    return instance_end(vm->instance, was_waking, err);
}

static bool check_instance(struct vm *vm, struct error *err)
{
    LOCKED(&vm->instance_lock);
    return vm->sandbox->is_remote ? remote_check(vm->line, err) : instance_check(vm->instance, err);
}

/* A call that is waiting then finds its socket closed. */
static void on_wire_failure(void *context, struct error *err)
{
    struct vm *vm = context;
    end_instance(vm, false, err);
    shutdown(vm->channel.fd, SHUT_RDWR);
}

void vm_interrupt(struct vm *vm)
{
    struct error why = {0};
    error_set(&why, ERR_UNAVAILABLE, "it was stopped, since its result was no longer needed");
    on_wire_failure(vm, &why);
}

/* After a failed call. If the channel broke, ends the VM and finds the cause. */
static bool fail(struct vm *vm, struct error *err)
{
    if (!vm->channel.broken)
        return false;
    struct error earlier = {0};
    if (!streams_end(vm->streams, &earlier))
        *err = earlier;
    end_instance(vm, !vm->is_awake, err);
    vm->death = *err;
    return false;
}

static bool is_alive(const struct vm *vm, struct error *err)
{
    if (vm->channel.broken)
        *err = vm->death;
    return !vm->channel.broken;
}

static bool copy_sockets(struct vm *vm, struct error *err)
{
    vm->channel.fd = fcntl(instance_calls(vm->instance), F_DUPFD_CLOEXEC, 0);
    vm->wire = fcntl(instance_streams(vm->instance), F_DUPFD_CLOEXEC, 0);
    return (vm->channel.fd >= 0 && vm->wire >= 0) || error_errno(err, "cannot copy a socket");
}

static bool wake(struct vm *vm, struct vm_gateway gateway, int64_t patience_ms, struct error *err)
{
    if (!streams_start((struct streams_spec){vm->wire, gateway, on_wire_failure, vm}, &vm->streams,
                       err))
        return false;
    vm->is_awake = calls_wake(&vm->channel, deadline_in(patience_ms), err);
    return vm->is_awake || fail(vm, err);
}

static bool start_instance(struct vm *vm, const struct snapshot *parent,
                           const struct vm_options *options, struct error *err)
{
    if (vm->sandbox->is_remote)
        return remote_start(parent, options, &vm->line, &vm->channel.fd, &vm->wire, err);
    return instance_start(parent, options, &vm->instance, err) && copy_sockets(vm, err);
}

bool vm_start(struct snapshot *parent, const struct vm_options *options, struct vm **out,
              struct error *err)
{
    if (options->ttl_ms <= 0)
        return error_set(err, ERR_TIMEOUT, "no time is left to start a VM");
    AUTO(vm) vm = vm_new(parent, options->to_be_saved);
    if (!start_instance(vm, parent, options, err) ||
        !wake(vm, options->gateway, RESTORE_PATIENCE_MS, err))
        return error_wrap(err, "cannot start a VM");
    *out = TAKE(vm);
    return true;
}

bool vm_boot(const struct snapshot *blank, int kernel, int initrd, struct vm **out,
             struct error *err)
{
    AUTO(vm) vm = vm_new(blank, true);
    if (!instance_boot(blank, kernel, initrd, &vm->instance, err) || !copy_sockets(vm, err) ||
        !wake(vm, (struct vm_gateway){0}, BOOT_PATIENCE_MS, err))
        return false;
    *out = TAKE(vm);
    return true;
}

static bool save(struct vm *vm, struct snapshot **out, struct error *err)
{
    LOCKED(&vm->mutex);
    if (!vm->to_be_saved)
        return error_set(err, ERR_INVALID, "it was not started with `to_be_saved`");
    if (!is_alive(vm, err))
        return false;
    if (!calls_sleep(&vm->channel, deadline_in(SAVE_PATIENCE_MS), err))
        return fail(vm, err);
    streams_quiesce(vm->streams, deadline_in(AGENT_PATIENCE_MS));
    if (!streams_end(vm->streams, err))
        return false;
    if (vm->sandbox->is_remote)
        return remote_save(vm->sandbox, vm->line, out, err);
    return instance_save(TAKE(vm->instance), out, err);
}

bool vm_snapshot(struct vm *vm, struct snapshot **out, struct error *err)
{
    AUTO(vm) owned = vm;
    return save(vm, out, err) || error_wrap(err, "cannot save the VM");
}

bool vm_run(struct vm *vm, const struct vm_command *command, struct vm_result *result,
            struct error *err)
{
    LOCKED(&vm->mutex);
    return is_alive(vm, err) && (calls_run(&vm->channel, command, result, err) || fail(vm, err)) &&
           check_instance(vm, err);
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
