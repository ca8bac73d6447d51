/* firecracker.c: the Firecracker backend. docs/developers/firecracker.md has the reasons. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fs.h"
#include "base/process.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vmm/backend.h"
#include "sandbox/vmm/firecracker_api.h"
#include "sandbox/wire/wire.h"

#define MAX_CPUS 32
#define PROBE_TIMEOUT_MS MINUTE_MS
#define REDIAL_MS 10

#define API_SOCKET "api.sock"
#define VSOCK_SOCKET "v.sock"

/* A snapshot records the paths of the disks, so these never change. */
#define FD_ROOT 3
#define FD_DISK 4
#define FD_KERNEL 5
#define FD_INITRD 6
#define FD_PARENT_STATE 7
#define FD_PARENT_MEMORY 8
#define FD_NEW_STATE 9
#define FD_NEW_MEMORY 10
#define SLOT(fd) [(fd)-JAIL_FIRST_FD]

/* In these bodies only numbers and constants vary, so nothing needs escaping. */
#define CALL(vmm, by, err, ...) firecracker_call((vmm)->control, by, err, __VA_ARGS__)

static bool find_program(const struct sandbox_options *options, char **out, struct error *err)
{
    AUTO_FREE char *found = NULL;
    if (options->firecracker == NULL && !fs_find_program("firecracker", &found, err))
        return false;
    const char *path = found != NULL ? found : options->firecracker;
    *out = realpath(path, NULL);
    return *out != NULL || error_errno(err, "cannot use Firecracker at %s", path);
}

static bool probe(const struct sandbox_options *options, struct machine *machine, struct error *err)
{
    AUTO_FREE char *program = NULL;
    if (!find_program(options, &program, err))
        return false;
    const char *const argv[] = {program, "--version", NULL};
    AUTO_BUF output = BUF_INIT(4 * KIB);
    struct span version;
    if (!process_run(&(struct process_spec){.argv = argv}, deadline_in(PROBE_TIMEOUT_MS), &output,
                     err))
        return false;
    if (!firecracker_check_version(buf_span(&output), &version, err))
        return error_wrap(err, "%s", program);
    if (machine->cpus > MAX_CPUS)
        return error_set(err, ERR_INVALID, "Firecracker gives a VM at most %d CPUs", MAX_CPUS);
    if (!machine->kvm)
        return error_set(err, ERR_REFUSED, "Firecracker needs /dev/kvm, and cannot emulate");
    snprintf(machine->version, sizeof machine->version, "%.*s", SPAN_ARG(version));
    machine->untested = !span_starts(version, FIRECRACKER_TESTED);
    machine->program = TAKE(program);
    return true;
}

/* A full snapshot writes, and syncs, all of the guest's memory however little is in use.
 * But diff snapshots are a preview, which any new version may change. */
static bool saves_a_diff(const struct vmm_spec *spec)
{
    return spec->to_be_saved && !spec->machine->untested;
}

/* A diff has only the pages that changed, so it starts from a copy of the rest.
 * Never from the parent's own file, which its other children have mapped. */
static bool make_snapshot_files(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    const char *folder = spec->machine->scratch_dir;
    vmm->saves_all = !saves_a_diff(spec);
    if (!scratch_on_disk(folder, "state", &vmm->state, err) ||
        !scratch_on_disk(folder, "memory", &vmm->memory, err))
        return false;
    return vmm->saves_all || spec->parent == NULL ||
           scratch_copy(spec->parent->memory, vmm->memory, err);
}

static bool launch(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    const struct machine *machine = spec->machine;
    const struct vmm_saved *parent = spec->parent;
    const char *const argv[] = {machine->program, "--api-sock", API_SOCKET,
                                "--level",        "Error",      NULL};
    const int fds[] = {
        SLOT(FD_ROOT) = spec->root,
        SLOT(FD_DISK) = spec->disk,
        SLOT(FD_KERNEL) = parent == NULL ? spec->kernel : -1,
        SLOT(FD_INITRD) = parent == NULL ? spec->initrd : -1,
        SLOT(FD_PARENT_STATE) = parent == NULL ? -1 : parent->state,
        SLOT(FD_PARENT_MEMORY) = parent == NULL ? -1 : parent->memory,
        SLOT(FD_NEW_STATE) = vmm->state,
        SLOT(FD_NEW_MEMORY) = vmm->memory,
    };
    const struct jail_spec jail = {
        .argv = argv,
        .kvm = machine->kvm,
        .limits = backend_limits(machine),
        .fds = fds,
        .fd_count = ARRAY_LEN(fds),
    };
    return jail_start(&jail, &vmm->jail, err) &&
           jail_connect(vmm->jail, API_SOCKET, spec->by, &vmm->control, err);
}

/* Enough for a panic, and too little to keep the host busy. A snapshot omits it. */
static bool limit_console(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    return CALL(vmm, spec->by, err, "PUT /serial",
                "{\"rate_limiter\":{\"size\":%zu,\"refill_time\":1000}}", 64 * KIB);
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static bool add_drive(const struct vmm_spec *spec, struct vmm *vmm, const char *id,
                      const char *path, bool read_only, struct error *err)
{
    AUTO_FREE char *request = xasprintf("PUT /drives/%s", id);
    return CALL(vmm, spec->by, err, request,
                "{\"drive_id\":\"%s\",\"path_on_host\":\"%s\",\"is_root_device\":false,"
                "\"is_read_only\":%s}",
                id, path, truth(read_only));
}

/* Nesting is much of KVM's code, and has been a way out of a guest. Firecracker passes
 * on the bits for it: Intel's VMX, and AMD's SVM. A snapshot keeps what is set here. */
static bool hide_virtualisation(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
#define CLEAR_IN_ECX(leaf, bits)                              \
    "{\"leaf\":\"" leaf "\",\"subleaf\":\"0x0\",\"flags\":0," \
    "\"modifiers\":[{\"register\":\"ecx\",\"bitmap\":\"0b" bits "\"}]}"
    return CALL(vmm, spec->by, err, "PUT /cpu-config", "{\"cpuid_modifiers\":[%s,%s]}",
                CLEAR_IN_ECX("0x1", "xxxxxxxxxxxxxxxxxxxxxxxxxx0xxxxx"),
                CLEAR_IN_ECX("0x80000001", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxx0xx"));
}

static bool boot(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    const struct machine *machine = spec->machine;
    return CALL(vmm, spec->by, err, "PUT /machine-config",
                "{\"vcpu_count\":%u,\"mem_size_mib\":%" PRIu64 ",\"track_dirty_pages\":%s}",
                machine->cpus, machine->memory_bytes / MIB, truth(saves_a_diff(spec))) &&
           hide_virtualisation(spec, vmm, err) &&
           CALL(vmm, spec->by, err, "PUT /boot-source",
                "{\"kernel_image_path\":\"%s\",\"initrd_path\":\"%s\",\"boot_args\":\"%s\"}",
                JAIL_PATH(FD_KERNEL), JAIL_PATH(FD_INITRD), BACKEND_KERNEL_ARGS " reboot=k") &&
           add_drive(spec, vmm, "root", JAIL_PATH(FD_ROOT), true, err) &&
           add_drive(spec, vmm, "scratch", JAIL_PATH(FD_DISK), false, err) &&
           CALL(vmm, spec->by, err, "PUT /vsock", "{\"guest_cid\":3,\"uds_path\":\"%s\"}",
                VSOCK_SOCKET) &&
           CALL(vmm, spec->by, err, "PUT /actions", "{\"action_type\":\"InstanceStart\"}");
}

/* This is the only resume. In 1.16.1 any other one stops vsock for good. */
static bool restore(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    return CALL(vmm, spec->by, err, "PUT /snapshot/load",
                "{\"snapshot_path\":\"%s\",\"resume_vm\":true,\"track_dirty_pages\":%s,"
                "\"mem_backend\":{\"backend_type\":\"File\",\"backend_path\":\"%s\"}}",
                JAIL_PATH(FD_PARENT_STATE), truth(saves_a_diff(spec)), JAIL_PATH(FD_PARENT_MEMORY));
}

/* A guest that is still booting turns connections away. */
static bool reach_agent(struct vmm *vmm, unsigned port, struct deadline by, int *out,
                        struct error *err)
{
    for (;;) {
        AUTO_FD fd = -1;
        if (!jail_connect(vmm->jail, VSOCK_SOCKET, by, &fd, err))
            return false;
        if (firecracker_dial(fd, port, by, err)) {
            *out = TAKE_FD(fd);
            return true;
        }
        if (err->kind != ERR_CLOSED || deadline_passed(by))
            return error_wrap(err, "cannot reach the guest's agent");
        deadline_sleep(deadline_in(REDIAL_MS));
    }
}

static bool start(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    if (spec->to_be_saved && !make_snapshot_files(spec, vmm, err))
        return false;
    if (!launch(spec, vmm, err) || !limit_console(spec, vmm, err))
        return false;
    bool running = spec->parent == NULL ? boot(spec, vmm, err) : restore(spec, vmm, err);
    return running && reach_agent(vmm, WIRE_CALLS_VSOCK_PORT, spec->by, &vmm->calls, err) &&
           reach_agent(vmm, WIRE_STREAMS_VSOCK_PORT, spec->by, &vmm->streams, err);
}

static bool save(struct vmm *vmm, struct deadline by, struct error *err)
{
    return CALL(vmm, by, err, "PATCH /vm", "{\"state\":\"Paused\"}") &&
           CALL(vmm, by, err, "PUT /snapshot/create",
                "{\"snapshot_type\":\"%s\",\"snapshot_path\":\"%s\",\"mem_file_path\":\"%s\"}",
                vmm->saves_all ? "Full" : "Diff", JAIL_PATH(FD_NEW_STATE),
                JAIL_PATH(FD_NEW_MEMORY));
}

const struct backend firecracker_backend = {
    .name = "firecracker",
    .overlay_drive = DRIVE_FUSE,
    .probe = probe,
    .start = start,
    .save = save,
};
