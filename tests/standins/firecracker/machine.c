/* The order of calls, the files and the vsock socket behave as Firecracker's do.
 * The guest is a toy with a few bytes of memory: on port 52 it reads an address
 * and a value, stores the value unless it is 0, and answers with what is there. */
#include "tests/standins/firecracker/machine.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define ADDRESSES 256
#define CALLS_WHILE_BOOTING 3

static struct {
    enum { NOT_STARTED, RUNNING, PAUSED } state;
    json_t *saved; /* all that a snapshot keeps; a load needs it to be unset */
    bool has_kernel;
    bool hides_nesting;
    bool tracks_dirty_pages;
    _Atomic bool vsock_stuck;
    int vsock;
    int calls_to_turn_away;
    char *memory;
    bool dirty[ADDRESSES];
} vm;

static off_t memory_bytes(void)
{
    return json_int_at(vm.saved, "mem_size_mib", 128) * (off_t)MIB;
}

static bool can_open(const char *path, bool read_only)
{
    AUTO_FD fd = open(path, (read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC);
    struct stat st;
    return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
}

static const char *before_boot(void)
{
    if (vm.saved == NULL)
        vm.saved = json_object();
    return vm.state == NOT_STARTED ? NULL : "not supported after starting the microVM";
}

const char *machine_configure(struct machine_call call)
{
    int64_t cpus = json_int_at(call.body, "vcpu_count", 0);
    if (cpus < 1 || cpus > 32 || json_int_at(call.body, "mem_size_mib", 0) == 0)
        return "invalid size";
    const char *fault = before_boot();
    json_put_int(vm.saved, "mem_size_mib", json_int_at(call.body, "mem_size_mib", 0));
    vm.tracks_dirty_pages = json_true_at(call.body, "track_dirty_pages");
    return fault;
}

static bool clears_in_ecx(const json_t *leaves, const char *number, size_t bit)
{
    size_t i = 0;
    const json_t *leaf = NULL;
    json_array_foreach (leaves, i, leaf) {
        const json_t *modifier = json_array_get(json_at(leaf, "modifiers"), 0);
        struct span bits = json_span_at(modifier, "bitmap");
        if (json_is_at(leaf, "leaf", number) && json_is_at(modifier, "register", "ecx"))
            return span_skip(&bits, "0b") && bits.len == 32 && bits.data[31 - bit] == '0';
    }
    return false;
}

const char *machine_configure_cpu(struct machine_call call)
{
    const json_t *leaves = json_at(call.body, "cpuid_modifiers");
    vm.hides_nesting = clears_in_ecx(leaves, "0x1", 5) && clears_in_ecx(leaves, "0x80000001", 2);
    return before_boot();
}

const char *machine_set_boot_source(struct machine_call call)
{
    const char *initrd = json_str_at(call.body, "initrd_path");
    struct span arguments = json_span_at(call.body, "boot_args");
    if (!can_open(json_str_at(call.body, "kernel_image_path"), true) ||
        (initrd != NULL && !can_open(initrd, true)))
        return "the kernel or the initrd cannot be opened";
    if (arguments.len >= 2048 || !span_contains(arguments, "reboot=k"))
        return "the command line is too long, or a panic would not end the process";
    vm.has_kernel = true;
    return before_boot();
}

static bool can_open_drive(const json_t *drive)
{
    return can_open(json_str_at(drive, "path_on_host"), json_true_at(drive, "is_read_only"));
}

const char *machine_add_drive(struct machine_call call)
{
    if (!text_is_name(span_of(call.id), "_") || !json_is_at(call.body, "drive_id", call.id))
        return "the id is invalid, or differs from the path's";
    if (!can_open_drive(call.body))
        return "the drive cannot be opened";
    const char *fault = before_boot();
    json_push(vm.saved, "drives", json_deep_copy(call.body));
    return fault;
}

const char *machine_add_vsock(struct machine_call call)
{
    if (json_int_at(call.body, "guest_cid", 0) < 3)
        return "invalid guest_cid";
    const char *fault = before_boot();
    json_put_str(vm.saved, "vsock", json_str_at(call.body, "uds_path"));
    return fault;
}

const char *machine_limit_serial(struct machine_call call)
{
    (void)call;
    return vm.state == NOT_STARTED ? NULL : "not supported after starting the microVM";
}

static void *run_guest(void *connection)
{
    AUTO_FREE int *fd = connection;
    struct error err = {0};
    for (uint8_t ask[2]; io_read_exact(*fd, ask, 2, DEADLINE_NEVER, &err) && !vm.vsock_stuck;) {
        if (ask[1] != 0) {
            vm.memory[ask[0]] = (char)ask[1];
            vm.dirty[ask[0]] = true;
        }
        if (write(*fd, &vm.memory[ask[0]], 1) != 1)
            break;
    }
    return NULL;
}

static void *serve_vsock(void *unused)
{
    for (;;) {
        AUTO_FD fd = accept4(vm.vsock, NULL, NULL, SOCK_CLOEXEC);
        char line[32] = "";
        if (read(fd, line, sizeof line - 1) <= 0 || vm.calls_to_turn_away-- > 0 ||
            (strcmp(line, "CONNECT 52\n") != 0 && strcmp(line, "CONNECT 53\n") != 0))
            continue;
        dprintf(fd, "OK 1073741824\n");
        int *connection = xcalloc(1, sizeof *connection);
        *connection = TAKE_FD(fd);
        pthread_t thread;
        pthread_create(&thread, NULL, run_guest, connection);
    }
    return unused;
}

static void start_vsock(void)
{
    const char *path = json_str_at(vm.saved, "vsock");
    pthread_t thread;
    if (path != NULL) {
        vm.vsock = listen_at(path);
        pthread_create(&thread, NULL, serve_vsock, NULL);
    }
}

const char *machine_act(struct machine_call call)
{
    (void)call;
    if (vm.state != NOT_STARTED || !vm.has_kernel)
        return "already started, or no kernel is set";
    if (!vm.hides_nesting)
        return "the real one would now offer its guest nested virtualisation";
    vm.memory = xcalloc(ADDRESSES, 1);
    vm.calls_to_turn_away = CALLS_WHILE_BOOTING;
    vm.state = RUNNING;
    start_vsock();
    return NULL;
}

const char *machine_set_state(struct machine_call call)
{
    if (vm.state == NOT_STARTED)
        return "not supported before starting the microVM";
    vm.state = json_is_at(call.body, "state", "Paused") ? PAUSED : RUNNING;

    /* The real one survives a resume only straight after a snapshot. */
    vm.vsock_stuck = true;
    return NULL;
}

/* Like the real one it writes in place, and empties a file of another size first. */
static bool save_memory(const char *path, bool only_changes)
{
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0 || (lseek(fd, 0, SEEK_END) != memory_bytes() && ftruncate(fd, 0) < 0) ||
        ftruncate(fd, memory_bytes()) < 0)
        return false;
    for (int at = 0; at < ADDRESSES; at++) {
        if ((!only_changes || vm.dirty[at]) && pwrite(fd, &vm.memory[at], 1, at) != 1)
            return false;
    }
    return true;
}

const char *machine_save(struct machine_call call)
{
    bool diff = json_is_at(call.body, "snapshot_type", "Diff");
    if (vm.state != PAUSED)
        return "the microVM is not paused";
    if (diff && !vm.tracks_dirty_pages)
        return "without dirty page tracking a diff misses pages that were swapped out";
    if (json_dump_file(vm.saved, json_str_at(call.body, "snapshot_path"), 0) < 0 ||
        !save_memory(json_str_at(call.body, "mem_file_path"), diff))
        return "cannot write the snapshot";
    return NULL;
}

static bool load(const json_t *body)
{
    vm.saved = json_load_file(json_str_at(body, "snapshot_path"), 0, NULL);
    AUTO_FD fd = open(json_str_at(body, "mem_backend.backend_path"), O_RDONLY | O_CLOEXEC);
    if (vm.saved == NULL || fd < 0 || lseek(fd, 0, SEEK_END) != memory_bytes())
        return false;
    size_t i = 0;
    json_t *drive = NULL;
    json_array_foreach (json_at(vm.saved, "drives"), i, drive) {
        if (!can_open_drive(drive))
            return false;
    }
    vm.memory = mmap(NULL, ADDRESSES, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    return vm.memory != MAP_FAILED;
}

const char *machine_load(struct machine_call call)
{
    if (vm.saved != NULL)
        return "a snapshot cannot be loaded after anything has been configured";
    if (!load(call.body)) {
        fputs("the snapshot cannot be restored\n", stderr);
        exit(1);
    }
    vm.tracks_dirty_pages = json_true_at(call.body, "track_dirty_pages");
    vm.state = json_true_at(call.body, "resume_vm") ? RUNNING : PAUSED;
    vm.vsock_stuck = vm.state == PAUSED;
    start_vsock();
    return NULL;
}
