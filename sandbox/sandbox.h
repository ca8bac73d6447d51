/* sandbox.h: microVMs that have no network card and never see a secret.
 *
 * A template is booted once for each image and size. Every VM is a child of a
 * snapshot, with a disk of its own, the right time and fresh randomness.
 * A sandbox and its snapshots may be used from any thread. A VM serves one call
 * at a time; calls from other threads wait their turn. */
#pragma once

#include "base/buf.h"
#include "base/crypto.h"
#include "base/deadline.h"
#include "base/strlist.h"
#include "sandbox/wire/layout.h"

enum sandbox_backend { SANDBOX_AUTO, SANDBOX_FIRECRACKER, SANDBOX_QEMU };

struct sandbox_options {
    const char *data_dir;
    const char *image_dir;
    enum sandbox_backend backend;
    const char *firecracker; /* its path, or NULL to look on PATH */
    bool allow_emulation;
    unsigned cpus;
    uint64_t memory_bytes;
    uint64_t disk_bytes;
    const char *cgroup; /* a delegated cgroup v2 folder, or NULL to look for one */

    /* Shared by all processes with this data folder. 0 bytes means no limit. */
    unsigned max_vms;
    unsigned extra_slots; /* a large VM counts as this many more */
    uint64_t max_memory_bytes;
    uint64_t max_snapshot_bytes;
};

struct sandbox;
struct snapshot;
struct vm;

/* Makes the caller PID 1 of a new PID namespace, so that the kernel ends every
 * VMM with it. Call it before any thread starts. It returns in a child; the
 * original process only waits, and exits with the child's status. Killing
 * either, in any way, ends both. After a signal that can be caught, such as
 * SIGTERM, the original process ends only when every VMM has. */
MUST_USE bool sandbox_contain(struct error *err);

/* Picks the backend, and removes what dead processes left behind. Starts no VM. */
MUST_USE bool sandbox_open(const struct sandbox_options *options, struct sandbox **out,
                           struct error *err);

/* Only removes the leftovers, as after killing a process that had a sandbox. */
void sandbox_sweep(const char *data_dir);

/* Free its VMs and snapshots first. */
void sandbox_free(struct sandbox *sandbox);
DEFINE_CLEANUP(sandbox)

/* What is in use, for `doctor` and the log. The strings live as long as the sandbox. */
struct sandbox_facts {
    const char *backend; /* "qemu" or "firecracker" */
    const char *program;
    const char *untested_version; /* NULL unless glovebox has never run on it */
    bool kvm;                     /* else emulation */
    bool nested;                  /* the host's KVM would let a guest run VMs, if a VMM asked */
    bool own_user;                /* each VMM has a user id of its own on the host */
    bool cgroups;                 /* cgroup v2 limits each VMM's CPU, memory and threads */
    bool reflinks;                /* the data folder's file system has them */
    const char *why_forks_copy;   /* NULL if a fork shares its parent's disk blocks */
    char summary[256];            /* all of this as one line */
};

void sandbox_describe(const struct sandbox *sandbox, struct sandbox_facts *out);

/* Waits until `tiers` of the host's VM slots are free at once, holding none
 * meanwhile, and keeps them. Call it once, before any VM starts. A VM takes the
 * slot of its tier, or a spare one of the host, or waits for either. So work
 * cannot deadlock as long as no VM's holder waits for a VM of the same tier. */
MUST_USE bool sandbox_reserve(struct sandbox *sandbox, unsigned tiers, struct deadline by,
                              struct error *err);

/* The image's template, booted now if there is no sound one. */
MUST_USE bool sandbox_template(struct sandbox *sandbox, const char *image, struct snapshot **out,
                               struct error *err);

/* Changes whenever the image, the guest programs, the VMM or the VM size do. */
const char *snapshot_template_key(const struct snapshot *snapshot);

/* The same, without booting or loading anything. */
MUST_USE bool sandbox_key(struct sandbox *sandbox, const char *image,
                          char key[static SHA256_HEX_SIZE], struct error *err);

/* VMs that were started from it live on. */
void snapshot_free(struct snapshot *snapshot);
DEFINE_CLEANUP(snapshot)

/* Copies the snapshot and the caller's `note` to the folder `path`, in place of what
 * is there: all of it or, after a failure or a kill, none. The folder needs no other,
 * and may be removed while it is loaded. Its name must not start with a dot.
 * A full disk is ERR_UNAVAILABLE. */
MUST_USE bool snapshot_keep(const struct snapshot *snapshot, const char *path, struct span note,
                            struct error *err);

/* Checks every byte of a kept snapshot, and writes nothing. Appends its note, unless
 * `note` is NULL. Fails with ERR_NOT_FOUND, or with ERR_INVALID if it is damaged or
 * has another key. The checks are against accidents: whoever can write to the
 * folder decides what its VMs run. */
MUST_USE bool sandbox_load(struct sandbox *sandbox, const char *image, const char *path,
                           struct buf *note, struct snapshot **out, struct error *err);

/* Reads and checks only the note. */
MUST_USE bool kept_read_note(const char *path, struct buf *note, struct error *err);

/* The bytes that it takes up on disk. */
uint64_t kept_size(const char *path);

/* In one step. A missing one is no error. */
MUST_USE bool kept_remove(const char *path, struct error *err);

/* Removes what killed writers left among the kept snapshots in `parent`. Those
 * names start with a dot. snapshot_keep() does this too. */
void kept_sweep(const char *parent);

struct kept_entry {
    char *path;
    int64_t age_ms;
    bool is_snapshot; /* else a file of the caller's */
};

struct kept_list {
    struct kept_entry *entries;
    size_t count;
};

#define AUTO_KEPT_LIST __attribute__((cleanup(kept_list_release))) struct kept_list
void kept_list_release(struct kept_list *list);

/* Sweeps `parent`, which may be missing, and appends all in it that has no dot in front. */
MUST_USE bool kept_list_add(struct kept_list *list, const char *parent, struct error *err);

/* The guest's only way out. Each connection that the guest's proxy opens is
 * given to `serve` as a socket, on a thread of its own. The sandbox closes the
 * socket afterwards, and caps how many are open. All that is read is hostile. */
struct vm_gateway {
    void (*serve)(void *context, int fd);
    void *context;
};

struct vm_options {
    unsigned tier;
    struct deadline start_by;  /* how long to wait for a slot */
    int64_t ttl_ms;            /* from its start; then the VM is killed */
    struct vm_gateway gateway; /* without one, connections are closed at once */
    bool to_be_saved;          /* vm_snapshot() needs it; the start then copies memory */
};

MUST_USE bool vm_start(struct snapshot *parent, const struct vm_options *options, struct vm **out,
                       struct error *err);

/* Destroys the VM. Returns after every call of its gateway's `serve` has. */
void vm_free(struct vm *vm);
DEFINE_CLEANUP(vm)

const char *vm_id(const struct vm *vm);

/* Ends the VM from another thread, so that a call which waits for it fails. */
void vm_interrupt(struct vm *vm);

/* Saves a VM that was started `to_be_saved`, with its running processes, and
 * frees it, even on failure. */
MUST_USE bool vm_snapshot(struct vm *vm, struct snapshot **out, struct error *err);

enum vm_stream { VM_STDOUT = 1, VM_STDERR = 2 };

struct vm_command {
    const char *const *argv; /* argv[0] is looked up on the guest's PATH */
    const char *const *env;  /* "NAME=value", over the guest's defaults; may be NULL */
    const char *directory;   /* NULL for GUEST_WORK */
    struct span input;       /* standard input */
    const int *input_fd;     /* if not NULL, read in its place while the command runs */
    bool from_start;         /* it is a file: read all of it, and leave its position alone */
    int64_t timeout_ms;      /* then all that it started is killed */

    /* What it leaves running lives on, until the VM ends. The call returns when
     * the command itself exits, even if others hold its output open. */

    /* Output is both streams as they came, cut to its head and tail within
     * `output_limit`, with the cut marked. With on_output, all of both streams
     * goes there instead; returning false kills the command and fails the call. */
    size_t output_limit;
    bool (*on_output)(void *context, enum vm_stream stream, struct span bytes, struct error *err);
    void *context;
};

struct vm_result {
    int exit_code; /* 128 plus the signal for a kill; 127 if it cannot start */
    bool timed_out;
    bool out_of_memory; /* the guest's kernel killed part of it */
    bool out_of_disk;   /* its own disk was full when it ended */
    int64_t duration_ms;
    struct buf output;
    uint64_t output_bytes; /* before any cut */
};

/* AUTO_VM_RESULT result = {0}; */
#define AUTO_VM_RESULT __attribute__((cleanup(vm_result_release))) struct vm_result
void vm_result_release(struct vm_result *result);

/* Succeeds whatever the command's fate. It fails when the VM does (a panic, a
 * frozen agent, a broken channel, the end of its life), and names the cause.
 * The kind is ERR_UNAVAILABLE where the guest is not at fault: the VMM was killed,
 * or the host's disk filled.
 * `result` then holds only the output so far, and the time taken. */
MUST_USE bool vm_run(struct vm *vm, const struct vm_command *command, struct vm_result *result,
                     struct error *err);

/* Both act as GUEST_USER, on regular files only. Reading appends to `out`, and
 * fails with ERR_NOT_FOUND or ERR_TOO_BIG without harm to the VM. Writing makes
 * missing folders, and keeps the mode of a file that exists. */
MUST_USE bool vm_read_file(struct vm *vm, const char *path, struct buf *out, struct error *err);
MUST_USE bool vm_write_file(struct vm *vm, const char *path, struct span bytes, struct error *err);
