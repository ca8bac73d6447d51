#include "sandbox/jail/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"

#define PAGE_BYTES (4 * KIB)
#define COPY_BYTES (256 * KIB)
#define FULL_BELOW_BYTES (4 * MIB)

/* A jail has another user id where it can, so these give "others" the rights. */
#define MODE_WRITABLE 0666
#define MODE_READ_ONLY 0444

bool scratch_on_disk(const char *folder, const char *label, int *out, struct error *err)
{
    /* Not every file system has O_TMPFILE, and it would leave no room for the label. */
    AUTO_FREE char *path = xasprintf("%s/glovebox-%s-XXXXXX", folder, label);
    AUTO_FD fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || (unlink(path) < 0 && errno != ENOENT) || fchmod(fd, MODE_WRITABLE) < 0)
        return error_errno(err, "cannot create a file in %s", folder);
    *out = TAKE_FD(fd);
    return true;
}

bool scratch_in_memory(const char *label, int *out, struct error *err)
{
    AUTO_FREE char *name = xasprintf("glovebox-%s", label);
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return error_errno(err, "cannot create a file in memory");
    *out = fd;
    return true;
}

bool scratch_reopen(int fd, int *out, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    int again = open(path, O_RDONLY | O_CLOEXEC);
    if (again < 0)
        return error_errno(err, "cannot open a VM's file again");
    *out = again;
    return true;
}

bool scratch_freeze(int *fd, struct error *err)
{
    /* A sealed file keeps its mode: QEMU insists on opening memory for writing. */
    const int all_seals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
    bool sealed = fcntl(*fd, F_ADD_SEALS, all_seals) == 0;
    if (!sealed && (errno == EBUSY || fchmod(*fd, MODE_READ_ONLY) < 0))
        return error_errno(err, "cannot make a snapshot read-only");
    AUTO_FD writable = TAKE_FD(*fd);
    return scratch_reopen(writable, fd, err);
}

bool scratch_open_shared(const char *path, int *out, struct error *err)
{
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_errno(err, "cannot read %s", path);
    mode_t forbidden = st.st_uid == geteuid() ? 0222 : 0022;
    bool fits = (st.st_mode & forbidden) == 0 && (st.st_mode & S_IROTH) != 0;
    if (!fits && fchmod(fd, MODE_READ_ONLY) < 0 && errno != EROFS)
        return error_errno(err, "%s must have mode 0444", path);
    *out = TAKE_FD(fd);
    return true;
}

static bool is_zero(const char *bytes, size_t len)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, len - 1) == 0;
}

typedef bool visit_fn(void *context, off_t at, struct span bytes);

static bool visit_chunk(off_t at, struct span chunk, visit_fn *visit, void *context)
{
    size_t start = 0;
    for (size_t end = 0; end < chunk.len; end += PAGE_BYTES) {
        if (!is_zero(chunk.data + end, MIN_OF(PAGE_BYTES, chunk.len - end)))
            continue;
        if (end > start &&
            !visit(context, at + (off_t)start, span_bytes(chunk.data + start, end - start)))
            return false;
        start = end + PAGE_BYTES;
    }
    return start >= chunk.len ||
           visit(context, at + (off_t)start, span_tail(chunk, chunk.len - start));
}

/* Visits each run of pages that are not all zeros. A failure leaves errno set.
 * Threads may share `fd`: nothing here depends on its position. */
static bool visit_data(int fd, visit_fn *visit, void *context)
{
    AUTO_FREE char *chunk = xcalloc(1, COPY_BYTES);
    for (off_t at = 0;;) {
        off_t data = lseek(fd, at, SEEK_DATA);
        off_t hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);
        if (hole < 0)
            return errno == ENXIO;
        for (at = data - data % (off_t)PAGE_BYTES; at < hole;) {
            size_t pages = ((size_t)(hole - at) + PAGE_BYTES - 1) / PAGE_BYTES;
            ssize_t n = pread(fd, chunk, MIN_OF(COPY_BYTES, pages * PAGE_BYTES), at);
            if (n <= 0 || !visit_chunk(at, span_bytes(chunk, (size_t)n), visit, context))
                return n == 0;
            at += n;
        }
    }
}

bool scratch_write_at(int fd, off_t at, struct span bytes)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t n = pwrite(fd, bytes.data + done, bytes.len - done, at + (off_t)done);
        if (n < 0)
            return false;
        done += (size_t)n;
    }
    return true;
}

static bool write_run(void *context, off_t at, struct span bytes)
{
    const int *to = context;
    return scratch_write_at(*to, at, bytes);
}

bool scratch_reflink(int from, int to)
{
    return ioctl(to, FICLONE, from) == 0;
}

bool scratch_copy(int from, int to, struct error *err)
{
    struct stat st;
    if (scratch_reflink(from, to))
        return true;
    if (fstat(from, &st) < 0 || ftruncate(to, st.st_size) < 0 || !visit_data(from, write_run, &to))
        return error_errno(err, "cannot copy a VM's file");
    return true;
}

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

/* Each process checks a template's memory before its first VM, and a cryptographic
 * digest would take longer than starting that VM. Four sums keep the CPU busy. */
static uint64_t sum_page(off_t at, struct span page)
{
    uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
    memcpy(words, page.data, page.len);
    memset((char *)words + page.len, 0, sizeof words - page.len);
    uint64_t a = (uint64_t)at, b = 1, c = 2, d = 3;
    for (size_t i = 0; i < ARRAY_LEN(words); i += 4) {
        a = mix(a, words[i]);
        b = mix(b, words[i + 1]);
        c = mix(c, words[i + 2]);
        d = mix(d, words[i + 3]);
    }
    return mix(mix(mix(a, b), c), d);
}

static bool sum_run(void *context, off_t at, struct span bytes)
{
    uint64_t *sum = context;
    for (size_t done = 0; done < bytes.len; done += PAGE_BYTES) {
        struct span page = span_head(span_tail(bytes, bytes.len - done), PAGE_BYTES);
        *sum = mix(*sum, sum_page(at + (off_t)done, page));
    }
    return true;
}

bool scratch_checksum(int fd, uint64_t *out, struct error *err)
{
    struct stat st;
    uint64_t sum = 0;
    if (fstat(fd, &st) < 0 || !visit_data(fd, sum_run, &sum))
        return error_errno(err, "cannot read a VM's file");
    *out = mix(sum, (uint64_t)st.st_size);
    return true;
}

uint64_t scratch_size(int fd)
{
    struct stat st;
    return fstat(fd, &st) == 0 ? (uint64_t)st.st_blocks * S_BLKSIZE : 0;
}

bool scratch_check_room(int fd, struct error *err)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0 || disk.f_blocks == 0 ||
        disk.f_bavail * disk.f_frsize >= FULL_BELOW_BYTES)
        return true;
    return error_set(err, ERR_UNAVAILABLE, "the host's disk is full");
}

bool scratch_has_reflinks(const char *folder)
{
    struct error ignored = {0};
    AUTO_FD from = -1;
    AUTO_FD to = -1;
    return scratch_on_disk(folder, "probe", &from, &ignored) && write(from, "x", 1) == 1 &&
           scratch_on_disk(folder, "probe", &to, &ignored) && scratch_reflink(from, to);
}

void scratch_sweep(const char *folder)
{
    struct error ignored = {0};
    AUTO_STRLIST names = {0};
    if (!fs_list(folder, &names, &ignored))
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        unlink(path);
    }
}
