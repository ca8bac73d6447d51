/* An entry is a file named by the digest of its key, and its modification time
 * is its last use. The ledger holds the sum of their sizes, so the folder is
 * listed only when it is full. The sum may be too high, never too low. */
#include "app/review/gateway/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/fs.h"
#include "base/io.h"
#include "base/log.h"

#define LEDGER "ledger"
#define BLOCK_BYTES (4 * KIB)

struct cache_entry {
    struct cache *cache;
    char *path;
    int fd; /* -1 once it is given up */
    uint64_t size;
};

struct stored {
    const char *name;
    uint64_t cost;
    struct timespec used;
};

static char *path_of(const struct cache *cache, struct cache_key key)
{
    AUTO_SECRET text = xasprintf("%s\n%s", key.url, key.authorization ? key.authorization : "");
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(text), digest);
    return xasprintf("%s/%s", cache->folder, digest);
}

/* Even an empty file takes room. */
static uint64_t cost_of(uint64_t size)
{
    return (size / BLOCK_BYTES + 1) * BLOCK_BYTES;
}

int cache_open(const struct cache *cache, struct cache_key key, uint64_t *size)
{
    AUTO_FREE char *path = path_of(cache, key);
    AUTO_FD fd = cache->limit_bytes == 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return -1;
    futimens(fd, NULL);
    *size = (uint64_t)st.st_size;
    return TAKE_FD(fd);
}

static bool create_unnamed(const char *folder, int *out, struct error *err)
{
    if (!fs_make_dirs(folder, 0700, err))
        return false;
    *out = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    return *out >= 0 || error_errno(err, "cannot create a file in %s", folder);
}

struct cache_entry *cache_entry_new(struct cache *cache, struct cache_key key)
{
    struct error err = {0};
    int fd = -1;
    if (cache->limit_bytes == 0)
        return NULL;
    if (!create_unnamed(cache->folder, &fd, &err)) {
        log_warn("the download cache: %s", err.message);
        return NULL;
    }
    struct cache_entry *entry = xcalloc(1, sizeof *entry);
    *entry = (struct cache_entry){.cache = cache, .path = path_of(cache, key), .fd = fd};
    return entry;
}

static void let_go(struct cache_entry *entry)
{
    fd_close(&entry->fd);
    entry->cache->arriving_bytes -= entry->size;
    entry->size = 0;
}

void cache_entry_add(struct cache_entry *entry, struct span bytes)
{
    if (entry == NULL || entry->fd < 0)
        return;
    struct error err = {0};
    entry->size += bytes.len;
    /* One download must not push all the others out, nor many that a guest leaves
     * unfinished fill the disk. */
    uint64_t arriving = atomic_fetch_add(&entry->cache->arriving_bytes, bytes.len) + bytes.len;
    if (cost_of(arriving) > entry->cache->limit_bytes / 2) {
        let_go(entry);
    } else if (!io_write_all(entry->fd, bytes, DEADLINE_NEVER, &err)) {
        log_warn("the download cache: %s", err.message);
        let_go(entry);
    }
}

static int by_last_use(const void *left, const void *right)
{
    const struct timespec *a = &((const struct stored *)left)->used;
    const struct timespec *b = &((const struct stored *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Removes the least recently used entries until *total, counted anew, is at most `goal`. */
static bool evict(const char *folder, uint64_t goal, uint64_t *total, struct error *err)
{
    AUTO_STRLIST names = {0};
    AUTO_FD dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_errno(err, "cannot open %s", folder);
    if (!fs_list(folder, &names, err))
        return false;
    AUTO_FREE struct stored *files = xcalloc(names.len + 1, sizeof *files);
    size_t count = 0;
    *total = 0;
    for (size_t i = 0; i < names.len; i++) {
        struct stat st;
        if (strcmp(names.items[i], LEDGER) == 0 || fstatat(dir, names.items[i], &st, 0) < 0)
            continue;
        files[count] = (struct stored){names.items[i], cost_of((uint64_t)st.st_size), st.st_mtim};
        *total += files[count++].cost;
    }
    qsort(files, count, sizeof *files, by_last_use);
    for (size_t i = 0; i < count && goal < *total; i++) {
        if (unlinkat(dir, files[i].name, 0) < 0 && errno != ENOENT)
            return error_errno(err, "cannot remove a file in %s", folder);
        *total -= files[i].cost;
    }
    return true;
}

/* A tenth more is cleared than is needed, so that the next entries fit at once. */
static bool reserve(const struct cache *cache, int ledger, uint64_t cost, struct error *err)
{
    uint64_t limit = cache->limit_bytes;
    uint64_t total = 0;
    bool fits = pread(ledger, &total, sizeof total, 0) == sizeof total && total <= limit - cost;
    if (!fits && !evict(cache->folder, limit - limit / 10 - cost, &total, err))
        return false;
    total += cost;
    return pwrite(ledger, &total, sizeof total, 0) == sizeof total ||
           error_errno(err, "cannot write its ledger");
}

static bool publish(const struct cache_entry *entry, struct error *err)
{
    if (fdatasync(entry->fd) < 0)
        return error_errno(err, "sync");
    AUTO_FREE char *path = xasprintf("%s/" LEDGER, entry->cache->folder);
    AUTO_FD ledger = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ledger < 0 || flock(ledger, LOCK_EX) < 0)
        return error_errno(err, "cannot lock %s", path);
    if (access(entry->path, F_OK) == 0)
        return true; /* another review was quicker */
    AUTO_FREE char *unnamed = xasprintf("/proc/self/fd/%d", entry->fd);
    return reserve(entry->cache, ledger, cost_of(entry->size), err) &&
           (linkat(AT_FDCWD, unnamed, AT_FDCWD, entry->path, AT_SYMLINK_FOLLOW) == 0 ||
            error_errno(err, "cannot create %s", entry->path));
}

void cache_entry_commit(struct cache_entry *entry)
{
    struct error err = {0};
    if (entry == NULL)
        return;
    if (entry->size > 0 && !publish(entry, &err))
        log_warn("the download cache: %s", err.message);
    let_go(entry);
}

void cache_entry_free(struct cache_entry *entry)
{
    if (entry == NULL)
        return;
    let_go(entry);
    free(entry->path);
    free(entry);
}
