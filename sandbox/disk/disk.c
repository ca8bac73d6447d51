#include "sandbox/disk/disk.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/jail/scratch.h"

#define BLOCK_BYTES (4 * KIB)
#define COPY_BYTES (256 * KIB)

struct disk {
    atomic_uint holders;
    int file;
    uint64_t size;

    /* Both are NULL if it is whole. Holes cannot stand in for the bits: a file
     * system may fill them, or make them of zeros that were written. */
    struct disk *below;
    uint8_t *written; /* a bit for each block */
};

static struct disk *disk_new(int file, uint64_t size)
{
    struct disk *disk = xcalloc(1, sizeof *disk);
    *disk = (struct disk){.holders = 1, .file = file, .size = size};
    return disk;
}

bool disk_from_file(int fd, struct disk **out, struct error *err)
{
    AUTO_FD file = fd;
    struct stat st;
    if (fstat(file, &st) < 0)
        return error_errno(err, "cannot size a VM's disk");
    *out = disk_new(TAKE_FD(file), (uint64_t)st.st_size);
    return true;
}

bool disk_fork(struct disk *parent, const char *folder, bool may_overlay, struct disk **out,
               struct error *err)
{
    AUTO(disk) disk = disk_new(-1, parent->size);
    if (!scratch_on_disk(folder, "disk", &disk->file, err))
        return false;
    bool is_reflink = disk_is_whole(parent) && scratch_reflink(parent->file, disk->file);
    if (!is_reflink && may_overlay) {
        parent->holders++;
        disk->below = parent;
        disk->written = xcalloc(disk->size / BLOCK_BYTES / 8 + 1, 1);
    } else if (!is_reflink && !disk_copy(parent, disk->file, err)) {
        return false;
    }
    *out = TAKE(disk);
    return true;
}

void disk_free(struct disk *disk)
{
    while (disk != NULL && --disk->holders == 0) {
        struct disk *below = disk->below;
        fd_close(&disk->file);
        free(disk->written);
        free(disk);
        disk = below;
    }
}

bool disk_freeze(struct disk *disk, struct error *err)
{
    return scratch_freeze(&disk->file, err);
}

int disk_file(const struct disk *disk)
{
    return disk->file;
}

bool disk_is_whole(const struct disk *disk)
{
    return disk->below == NULL;
}

uint64_t disk_size(const struct disk *disk)
{
    return disk->size;
}

static bool has_block(const struct disk *disk, uint64_t block)
{
    return disk_is_whole(disk) || (disk->written[block / 8] & 1u << block % 8) != 0;
}

static const struct disk *holder_of(const struct disk *disk, uint64_t block)
{
    while (!has_block(disk, block))
        disk = disk->below;
    return disk;
}

/* The disk whose file has the byte at `at`. Cuts *len to what follows in that file. */
static const struct disk *find_run(const struct disk *disk, uint64_t at, size_t *len)
{
    uint64_t block = at / BLOCK_BYTES;
    const struct disk *holder = holder_of(disk, block++);
    while (block * BLOCK_BYTES < at + *len && holder_of(disk, block) == holder)
        block++;
    *len = MIN_OF(*len, block * BLOCK_BYTES - at);
    return holder;
}

static bool check_range(const struct disk *disk, uint64_t at, size_t len, struct error *err)
{
    return (at <= disk->size && len <= disk->size - at) ||
           error_set(err, ERR_PROTOCOL, "a request passes the end of the disk");
}

static bool write_at(int file, uint64_t at, struct span bytes, struct error *err)
{
    return scratch_write_at(file, (off_t)at, bytes) || error_errno(err, "cannot write a VM's disk");
}

bool disk_read(const struct disk *disk, uint64_t at, char *to, size_t len, struct error *err)
{
    if (!check_range(disk, at, len, err))
        return false;
    for (size_t done = 0; done < len;) {
        size_t run = len - done;
        int file = find_run(disk, at + done, &run)->file;
        ssize_t n = pread(file, to + done, run, (off_t)(at + done));
        if (n < 0)
            return error_errno(err, "cannot read a VM's disk");
        if (n == 0)
            return error_set(err, ERR_SYSTEM, "a file of a VM's disk was cut short");
        done += (size_t)n;
    }
    return true;
}

/* If a write starts or ends inside a block, the rest of that block must come up too. */
static bool raise_edge(struct disk *disk, uint64_t edge, struct error *err)
{
    uint64_t start = edge - edge % BLOCK_BYTES;
    if (edge == start || has_block(disk, start / BLOCK_BYTES))
        return true;
    char block[BLOCK_BYTES];
    size_t len = MIN_OF(sizeof block, disk->size - start);
    return disk_read(disk, start, block, len, err) &&
           write_at(disk->file, start, span_bytes(block, len), err);
}

bool disk_write(struct disk *disk, uint64_t at, struct span bytes, struct error *err)
{
    uint64_t end = at + bytes.len;
    if (!check_range(disk, at, bytes.len, err) || !raise_edge(disk, at, err) ||
        !raise_edge(disk, end, err) || !write_at(disk->file, at, bytes, err))
        return false;
    if (disk_is_whole(disk))
        return true;
    for (uint64_t block = at / BLOCK_BYTES; block * BLOCK_BYTES < end; block++)
        disk->written[block / 8] |= (uint8_t)(1u << block % 8);
    return true;
}

bool disk_copy(const struct disk *disk, int to, struct error *err)
{
    const struct disk *bottom = disk;
    while (!disk_is_whole(bottom))
        bottom = bottom->below;
    if (!scratch_copy(bottom->file, to, err))
        return false;
    AUTO_FREE char *chunk = xcalloc(1, COPY_BYTES);
    for (uint64_t at = 0, len = 0; disk != bottom && at < disk->size; at += len) {
        len = MIN_OF(COPY_BYTES, disk->size - at);
        if (find_run(disk, at, &len) == bottom)
            continue;
        if (!disk_read(disk, at, chunk, len, err) || !write_at(to, at, span_bytes(chunk, len), err))
            return false;
    }
    return true;
}
