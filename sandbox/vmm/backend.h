/* backend.h: what a VMM must do for the sandbox. A backend starts a confined VMM
 * on files that it is handed, connects to the agent, and saves the VM. Disks,
 * templates, capacity and the wire are not its business. */
#pragma once

#include "sandbox/disk/drive.h"
#include "sandbox/jail/jail.h"
#include "sandbox/sandbox.h"

/* For every backend's kernel command line. A panic must end the VMM, so each
 * adds the `reboot=` that does that. */
#define BACKEND_KERNEL_ARGS                                                                  \
    "console=ttyS0 quiet panic=-1 oops=panic random.trust_cpu=on cryptomgr.notests audit=0 " \
    "init_on_alloc=0 i8042.noaux i8042.nomux i8042.nopnp i8042.dumbkbd"

/* The same for every VM of a sandbox. */
struct machine {
    const char *scratch_dir; /* for scratch_on_disk() */
    unsigned cpus;
    uint64_t memory_bytes;
    uint64_t disk_bytes;
    const char *cgroup; /* may be NULL */
    bool kvm;           /* /dev/kvm works */
    bool allow_emulation;

    /* From probe(). Templates are keyed by the program's file and by the version. */
    char *program;
    char version[64];
    bool untested; /* glovebox has never run on this version */
};

/* A saved VM, less its disk. Both files are frozen, and shared by all children. */
struct vmm_saved {
    int state;
    int memory;
};

/* The descriptors stay the caller's. */
struct vmm_spec {
    const struct machine *machine;
    int root;            /* the guest's vda, read-only */
    int disk;            /* vdb, this VM's own */
    bool disk_is_served; /* as the backend's `overlay_drive`; else it is a plain file */

    const struct vmm_saved *parent; /* NULL to boot these two: */
    int kernel;
    int initrd;

    bool to_be_saved;
    struct deadline by;
};

/* The caller starts from VMM_INIT, and frees all of it, also after a failure. */
struct vmm {
    struct jail *jail;

    /* Sockets to the agent: the virtio-serial ports or the vsock ports in wire.h. */
    int calls;
    int streams;

    /* For the backend's own use. */
    int control;
    int state;
    int memory;
    bool saves_all;
};

#define VMM_INIT ((struct vmm){NULL, -1, -1, -1, -1, -1, false})

struct backend {
    const char *name;

    /* True if a template's memory must be copied to a sealed file in memory,
     * because the VMM cannot map a file that it may not write to. */
    bool needs_sealed_memory;

    /* How the VMM can use a disk that is an overlay. */
    enum drive_kind overlay_drive;

    /* Fills in `program` and `version`, or says why this backend cannot be used. */
    bool (*probe)(const struct sandbox_options *options, struct machine *machine,
                  struct error *err);

    /* Leaves the guest running. After a failure the caller asks jail_explain(). */
    bool (*start)(const struct vmm_spec *spec, struct vmm *vmm, struct error *err);

    /* The agent is idle, and listens for new connections. Pauses the guest, and
     * leaves it in vmm->state and vmm->memory, and its writes in the disk's file.
     * The caller then ends the VMM and freezes those files. */
    bool (*save)(struct vmm *vmm, struct deadline by, struct error *err);
};

/* The backend that the options ask for, or the best that works. Fills in `machine`. */
MUST_USE bool backend_choose(const struct sandbox_options *options, struct machine *machine,
                             const struct backend **out, struct error *err);

/* The same, taking machine->kvm as given. */
MUST_USE bool backend_choose_for(const struct sandbox_options *options, struct machine *machine,
                                 const struct backend **out, struct error *err);

/* From the `nested` parameter of the KVM modules in `modules`, such as /sys/module. */
bool backend_host_allows_nesting(const char *modules);

struct jail_limits backend_limits(const struct machine *machine);

extern const struct backend qemu_backend;
extern const struct backend firecracker_backend;
