#include "tests/bench/sandbox/bare_vmm.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "base/fs.h"
#include "base/process.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/calls.h"
#include "sandbox/vm/internal.h"

/* The linker's --wrap sends the backends' calls here, so the product needs no switch. */
__typeof__(jail_start) real_jail_start __asm__("__real_jail_start");
__typeof__(jail_start) start_unconfined __asm__("__wrap_jail_start");
__typeof__(jail_connect) real_jail_connect __asm__("__real_jail_connect");
__typeof__(jail_connect) connect_unconfined __asm__("__wrap_jail_connect");

static char *folder; /* set while a bare VMM runs */
static struct process *process;

double timing_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool start_unconfined(const struct jail_spec *spec, struct jail **out, struct error *err)
{
    if (folder == NULL)
        return real_jail_start(spec, out, err);
    int fds[JAIL_FIRST_FD + JAIL_MAX_FDS] = {-1, -1, -1};
    for (size_t i = 0; i < spec->fd_count; i++)
        fds[JAIL_FIRST_FD + i] = spec->fds[i];
    struct process_spec plain = {.argv = spec->argv,
                                 .directory = folder,
                                 .fds = fds,
                                 .fd_count = JAIL_FIRST_FD + spec->fd_count};
    return process_start(&plain, &process, err);
}

bool connect_unconfined(struct jail *jail, const char *name, struct deadline by, int *out,
                        struct error *err)
{
    if (folder == NULL)
        return real_jail_connect(jail, name, by, out, err);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder, name);
    if ((*out = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0)
        return error_errno(err, "socket");
    while (connect(*out, (struct sockaddr *)&address, sizeof address) < 0) {
        if (deadline_passed(by))
            return error_errno(err, "cannot connect to %s", name);
        deadline_sleep(deadline_in(1));
    }
    return true;
}

static bool measure(const struct backend *backend, const struct vmm_spec *spec, struct vmm *vmm,
                    const struct vm_command *command, struct timing *out, struct error *err)
{
    double began = timing_now_ms();
    if (!backend->start(spec, vmm, err))
        return false;
    struct channel channel = {.fd = vmm->calls, .patience_ms = MINUTE_MS};
    if (!calls_wake(&channel, spec->by, err))
        return false;
    out->answered_ms = timing_now_ms() - began;
    AUTO_VM_RESULT result = {0};
    bool ok = calls_run(&channel, command, &result, err);
    out->finished_ms = timing_now_ms() - began;
    return ok;
}

bool bare_vmm_run(const struct snapshot *parent, const struct vm_command *command,
                  struct timing *out, struct error *err)
{
    const struct sandbox *sandbox = parent->sandbox;
    AUTO_FREE char *path = xstrdup("/tmp/bare-vmm-XXXXXX");
    AUTO_FD disk = -1;
    if (!scratch_on_disk(sandbox->scratch_dir, "disk", &disk, err) ||
        !disk_copy(parent->disk, disk, err))
        return false;
    if ((folder = mkdtemp(path)) == NULL)
        return error_errno(err, "mkdtemp");

    struct vmm vmm = VMM_INIT;
    struct vmm_spec spec = {.machine = &sandbox->machine,
                            .root = parent->root,
                            .disk = disk,
                            .parent = &parent->saved,
                            .kernel = -1,
                            .initrd = -1,
                            .by = deadline_in(MINUTE_MS)};
    bool ok = measure(sandbox->backend, &spec, &vmm, command, out, err);
    process_free(TAKE(process));
    fd_close(&vmm.calls);
    fd_close(&vmm.streams);
    fd_close(&vmm.control);
    folder = NULL;
    return fs_remove_tree(path, err) && ok;
}
