#include "sandbox/vm/template_boot.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/io.h"
#include "base/process.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/programs.h"

/* Raise it when the host's code changes what a saved VM looks like. */
#define TEMPLATE_FORMAT 4

#define INITRD_MAX (256 * MIB)
#define GUEST_PAGE_BYTES 4096
#define STEP_PATIENCE_MS (5 * MINUTE_MS)

static void add_processor(struct buf *facts)
{
    static const char *const wanted[] = {"vendor_id", "cpu family", "model",
                                         "stepping",  "microcode",  "flags"};
    struct error ignored = {0};
    AUTO_BUF text = BUF_INIT(64 * KIB);

    /* On a large host this overflows, after the first processor has been read. */
    if (!fs_read("/proc/cpuinfo", &text, &ignored) && text.len == 0)
        return;
    struct span rest = buf_span(&text);
    for (struct span line; span_take_line(&rest, &line) && line.len > 0;) {
        for (size_t i = 0; i < ARRAY_LEN(wanted); i++) {
            if (span_starts(line, wanted[i]))
                buf_add(facts, line);
        }
    }
}

void template_key(const struct sandbox *sandbox, const struct image *image,
                  char key[static SHA256_HEX_SIZE])
{
    const struct machine *machine = &sandbox->machine;
    struct stat vmm = {0};
    struct utsname host = {0};
    stat(machine->program, &vmm);
    uname(&host);
    AUTO_BUF facts = BUF_INIT(INITRD_MAX);
    programs_add_archive(&facts);
    buf_addf(&facts, "%d %s\n" BACKEND_KERNEL_ARGS "\n", TEMPLATE_FORMAT, image->id);
    buf_addf(&facts, "%s %s %s %jd %jd\n", sandbox->backend->name, machine->version,
             machine->program, (intmax_t)vmm.st_size, (intmax_t)vmm.st_mtime);
    buf_addf(&facts, "%u %ju %ju\n", machine->cpus, (uintmax_t)machine->memory_bytes,
             (uintmax_t)machine->disk_bytes);
    buf_addf(&facts, "%s %s\n", machine->kvm ? "kvm" : "emulated", host.release);
    add_processor(&facts);
    crypto_sha256_hex(buf_span(&facts), key);
}

/* A VM may have to copy this disk, so an empty one must be next to nothing: no journal,
 * no spare superblocks, and tables that are written only when they are used. */
static bool format_disk(const struct sandbox *sandbox, int *out, struct error *err)
{
    AUTO_FREE char *mke2fs = NULL;
    if (!fs_find_program("mke2fs", &mke2fs, err) ||
        !scratch_on_disk(sandbox->scratch_dir, "disk", out, err))
        return false;
    if (ftruncate(*out, (off_t)sandbox->machine.disk_bytes) < 0)
        return error_errno(err, "cannot size the scratch disk");
    const char *const argv[] = {mke2fs,
                                "-q",
                                "-F",
                                "-t",
                                "ext4",
                                "-b",
                                "4096",
                                "-i",
                                "8192",
                                "-m",
                                "0",
                                "-O",
                                "^has_journal,^resize_inode,^metadata_csum,uninit_bg,sparse_super2",
                                "-E",
                                "lazy_itable_init=1,num_backup_sb=0,nodiscard",
                                "/proc/self/fd/3",
                                NULL};
    const int fds[] = {-1, -1, -1, *out};
    struct process_spec spec = {.argv = argv, .fds = fds, .fd_count = ARRAY_LEN(fds)};
    AUTO(process) process = NULL;
    int status = 0;
    if (!process_start(&spec, &process, err) ||
        !process_wait(process, deadline_in(STEP_PATIENCE_MS), &status, err))
        return error_wrap(err, "cannot format the scratch disk");
    return status == 0 || error_set(err, ERR_SYSTEM, "mke2fs exited with status %d; is %s full?",
                                    status, sandbox->scratch_dir);
}

static bool make_initrd(const struct image *image, int *out, struct error *err)
{
    AUTO_BUF archive = BUF_INIT(INITRD_MAX);
    if (!fs_read(image->modules, &archive, err))
        return false;
    programs_add_archive(&archive);

    /* QEMU loads it at the last page boundary from which it fits. Debian 13's firmware has put
     * the ACPI tables at the end of memory by then, and only whole pages are sure to spare them. */
    static const char zeros[GUEST_PAGE_BYTES];
    buf_add(&archive, span_bytes(zeros, sizeof zeros - archive.len % sizeof zeros));
    return buf_check(&archive, "the initramfs", err) && scratch_in_memory("initrd", out, err) &&
           io_write_all(*out, buf_span(&archive), DEADLINE_NEVER, err) && scratch_freeze(out, err);
}

/* Proves that the image can run a command, and leaves the shell in the guest's
 * page cache, which all children share. */
static bool warm_up(struct vm *vm, struct error *err)
{
    const char *const argv[] = {"sh", "-c", "env true", NULL};
    struct vm_command command = {.argv = argv, .timeout_ms = STEP_PATIENCE_MS};
    AUTO_VM_RESULT result = {0};
    if (!vm_run(vm, &command, &result, err))
        return false;
    return result.exit_code == 0 || error_set(err, ERR_INVALID, "it has no working `sh` and `env`");
}

bool template_boot(struct sandbox *sandbox, const struct image *image, const char *key,
                   struct snapshot **out, struct error *err)
{
    AUTO(snapshot) blank = snapshot_new(sandbox, key);
    AUTO_FD kernel = -1;
    AUTO_FD initrd = -1;
    AUTO_FD disk = -1;
    AUTO(vm) vm = NULL;
    if (!scratch_open_shared(image->root, &blank->root, err) ||
        !scratch_open_shared(image->kernel, &kernel, err) || !make_initrd(image, &initrd, err) ||
        !format_disk(sandbox, &disk, err) || !disk_from_file(TAKE_FD(disk), &blank->disk, err) ||
        !vm_boot(blank, kernel, initrd, &vm, err) || !warm_up(vm, err) ||
        !vm_snapshot(TAKE(vm), out, err))
        return error_wrap(err, "cannot boot the image %s", image->name);
    return true;
}
