/* qemu.c: the backend for QEMU's microvm machine, with KVM or emulated.
 *
 * Guest memory is a file in memory. A VM that will be saved writes through to its
 * own; any other maps its parent's privately. A snapshot is then that file and a
 * migration stream of a few kilobytes, which leaves the memory out. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "base/fs.h"
#include "base/io.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vmm/backend.h"
#include "sandbox/vmm/qmp.h"
#include "sandbox/wire/wire.h"

/* The descriptors in the jail. */
#define FD_CONTROL 3
#define FD_CALLS 4
#define FD_STREAMS 5
#define FD_ROOT 6
#define FD_DISK 7
#define FD_MEMORY 8
#define FD_STATE 9
#define FD_KERNEL 10
#define FD_INITRD 11

#define TEXT(number) JAIL_QUOTE(number)
#define FILE_DRIVER(number) "driver=file,locking=off,filename=" JAIL_PATH(number)
#define TSC_SAMPLE_MS 50

static bool qemu_probe(const struct sandbox_options *options, struct machine *machine,
                       struct error *err)
{
    (void)options;

    /* No version: asking takes half as long as starting a VM, and the program's
     * file already keys the templates. */
    return fs_find_program("qemu-system-x86_64", &machine->program, err);
}

/* An emulated guest reads the host's time stamp counter. On a busy host it fails
 * to measure the rate by itself, and its clock then runs at the wrong speed. */
static uint64_t measure_tsc_khz(void)
{
    uint64_t ticks[2], nanoseconds[2];
    for (size_t i = 0; i < 2; i++) {
        deadline_sleep(deadline_in(i == 0 ? 0 : TSC_SAMPLE_MS));

        /* Of a few readings, the quickest was not interrupted. */
        uint64_t quickest = UINT64_MAX;
        for (int attempt = 0; attempt < 8; attempt++) {
            struct timespec now;
            uint64_t before = __rdtsc();
            clock_gettime(CLOCK_MONOTONIC, &now);
            uint64_t took = __rdtsc() - before;
            if (took <= quickest) {
                quickest = took;
                ticks[i] = before;
                nanoseconds[i] = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
            }
        }
    }
    return (ticks[1] - ticks[0]) * 1000000 / (nanoseconds[1] - nanoseconds[0]);
}

static bool add_processor(struct strlist *argv, const struct machine *machine, struct error *err)
{
    /* The sandbox has checked this too. Emulation is no security boundary, so one
     * mistake must not be enough to switch it on. */
    if (!machine->kvm && !machine->allow_emulation)
        return error_set(err, ERR_REFUSED, "QEMU may not run without KVM");
    /* With a thread for each CPU, the emulator can go on running code that another CPU has
     * rewritten. Linux patches itself as it boots, and then panics. */
    if (machine->kvm)
        strlist_add_all(argv, "-accel", "kvm", "-cpu", "host,-svm,-vmx,pmu=off", NULL);
    else
        strlist_add_all(argv, "-accel", "tcg,thread=single,tb-size=256", "-cpu", "max,-svm,-la57",
                        NULL);
    strlist_add(argv, "-smp");
    strlist_addf(argv, "%u", machine->cpus);
    return true;
}

static void add_board(struct strlist *argv, const struct vmm_spec *spec)
{
    uintmax_t bytes = spec->machine->memory_bytes;
    strlist_add_all(argv, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
                    "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny", "-machine",
                    "microvm,acpi=on,pcie=off,usb=off,rtc=on,auto-kernel-cmdline=off,"
                    "memory-backend=ram",
                    "-m", NULL);
    strlist_addf(argv, "%juB", bytes);
    strlist_add(argv, "-object");
    strlist_addf(argv,
                 "memory-backend-file,id=ram,size=%ju,share=%s,mem-path=" JAIL_PATH(FD_MEMORY),
                 bytes, spec->to_be_saved ? "on" : "off");
}

static void add_disk(struct strlist *argv, const char *name, const char *source)
{
    strlist_add(argv, "-blockdev");
    strlist_addf(argv, "node-name=%s,%s", name, source);
    strlist_add(argv, "-device");
    strlist_addf(argv, "virtio-blk-device,drive=%s,werror=report", name);
}

static void add_port(struct strlist *argv, unsigned number, int fd)
{
    strlist_add(argv, "-chardev");
    strlist_addf(argv, "socket,id=port%u,fd=%d", number, fd);
    strlist_add(argv, "-device");
    strlist_addf(argv, "virtserialport,nr=%u,chardev=port%u", number, number);
}

static void add_devices(struct strlist *argv, const struct vmm_spec *spec)
{
    strlist_add_all(argv, "-global", "virtio-mmio.force-legacy=off", "-chardev",
                    "socket,id=control,fd=" TEXT(FD_CONTROL), "-mon", "control,mode=control",
                    "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console", NULL);
    add_disk(argv, "root", FILE_DRIVER(FD_ROOT) ",read-only=on");
    if (spec->disk_is_served)
        add_disk(argv, "scratch", "driver=nbd,server.type=fd,server.str=" TEXT(FD_DISK));
    else
        add_disk(argv, "scratch", FILE_DRIVER(FD_DISK) ",cache.no-flush=on,discard=unmap");
    strlist_add_all(argv, "-device", "virtio-serial-device,max_ports=3", NULL);
    add_port(argv, WIRE_CALLS_SERIAL_PORT, FD_CALLS);
    add_port(argv, WIRE_STREAMS_SERIAL_PORT, FD_STREAMS);
}

static void add_origin(struct strlist *argv, const struct vmm_spec *spec)
{
    if (spec->parent != NULL) {
        /* A restore has no use for the kernel, but expects the ROM that booted it. */
        strlist_add_all(argv, "-option-rom", "pvh.bin", "-incoming", "defer", NULL);
        return;
    }
    strlist_add_all(argv, "-kernel", JAIL_PATH(FD_KERNEL), "-initrd", JAIL_PATH(FD_INITRD),
                    "-append", NULL);
    /* The emulator knows its translations by their addresses. Were those random, it would
     * translate a program and its libraries again at each start. */
    if (spec->machine->kvm)
        strlist_add(argv, BACKEND_KERNEL_ARGS " reboot=t");
    else
        strlist_addf(argv,
                     BACKEND_KERNEL_ARGS " reboot=t norandmaps tsc=reliable tsc_early_khz=%ju",
                     (uintmax_t)measure_tsc_khz());
}

static bool make_own_memory(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    if (!scratch_in_memory("memory", &vmm->memory, err))
        return false;
    if (spec->parent != NULL)
        return scratch_copy(spec->parent->memory, vmm->memory, err);
    return ftruncate(vmm->memory, (off_t)spec->machine->memory_bytes) == 0 ||
           error_errno(err, "cannot size the guest's memory");
}

static bool launch(const struct vmm_spec *spec, const struct strlist *argv, struct vmm *vmm,
                   struct error *err)
{
    static const char *const firmware[] = {"/usr/share/qemu", "/usr/share/seabios", NULL};
    const struct vmm_saved *parent = spec->parent;
    bool shares_memory = parent != NULL && !spec->to_be_saved;
    AUTO_FD control = -1;
    AUTO_FD calls = -1;
    AUTO_FD streams = -1;
    AUTO_FD state = -1;
    if (!io_socketpair(&vmm->control, &control, err) || !io_socketpair(&vmm->calls, &calls, err) ||
        !io_socketpair(&vmm->streams, &streams, err) ||
        (parent != NULL && !scratch_reopen(parent->state, &state, err)) ||
        (!shares_memory && !make_own_memory(spec, vmm, err)))
        return false;

    /* In the order of the FD_ numbers. */
    const int fds[] = {control,    calls,        streams,
                       spec->root, spec->disk,   shares_memory ? parent->memory : vmm->memory,
                       state,      spec->kernel, spec->initrd};
    struct jail_spec jail = {.argv = strlist_vector(argv),
                             .visible = firmware,
                             .kvm = spec->machine->kvm,
                             .limits = backend_limits(spec->machine),
                             .fds = fds,
                             .fd_count = parent == NULL ? ARRAY_LEN(fds) : ARRAY_LEN(fds) - 2};

    /* A page that the child is the first to touch is made in the parent's file, on
     * the child's account, and then copied. */
    if (shares_memory)
        jail.limits.memory_bytes *= 2;
    return jail_start(&jail, &vmm->jail, err);
}

static bool greet(int control, struct deadline by, struct error *err)
{
    return qmp_call(control, "{'execute':'qmp_capabilities'}", -1, by, err) &&
           qmp_call(control,
                    "{'execute':'migrate-set-capabilities','arguments':{'capabilities':["
                    "{'capability':'x-ignore-shared','state':true},"
                    "{'capability':'events','state':true}]}}",
                    -1, by, err);
}

static bool restore(int control, struct deadline by, struct error *err)
{
    return qmp_migrate(control,
                       "{'execute':'migrate-incoming','arguments':{'uri':'fd:" TEXT(FD_STATE) "'}}",
                       by, err) &&
           qmp_call(control, "{'execute':'cont'}", -1, by, err);
}

static bool qemu_start(const struct vmm_spec *spec, struct vmm *vmm, struct error *err)
{
    AUTO_STRLIST argv = {0};
    strlist_add(&argv, spec->machine->program);
    if (!add_processor(&argv, spec->machine, err))
        return false;
    add_board(&argv, spec);
    add_devices(&argv, spec);
    add_origin(&argv, spec);
    return launch(spec, &argv, vmm, err) && greet(vmm->control, spec->by, err) &&
           (spec->parent == NULL || restore(vmm->control, spec->by, err));
}

static bool qemu_save(struct vmm *vmm, struct deadline by, struct error *err)
{
    return scratch_in_memory("state", &vmm->state, err) &&
           qmp_call(vmm->control, "{'execute':'stop'}", -1, by, err) &&
           qmp_call(vmm->control, "{'execute':'getfd','arguments':{'fdname':'state'}}", vmm->state,
                    by, err) &&
           qmp_migrate(vmm->control, "{'execute':'migrate','arguments':{'uri':'fd:state'}}", by,
                       err);
}

const struct backend qemu_backend = {
    .name = "qemu",
    .needs_sealed_memory = true,
    .overlay_drive = DRIVE_NBD,
    .probe = qemu_probe,
    .start = qemu_start,
    .save = qemu_save,
};
