#include "sandbox/vm/capacity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/log.h"
#include "base/thread.h"

/* flock() has no timeout, and nothing tells of another process's release. */
#define RETRY_MS 100

/* The contents of a process's file. */
struct capacity_claim {
    int64_t vms;
    int64_t memory_bytes;
    int64_t disk_bytes;
};

struct capacity {
    char *folder;
    int64_t vm_slots, vm_memory_bytes;
    struct capacity_claim limit;

    pthread_mutex_t mutex;
    pthread_cond_t released;
    int queue; /* the folder, for its lock */
    char *path;
    int file;
    struct capacity_claim ours;
    unsigned tiers;
    bool tier_is_busy[CAPACITY_MAX_TIERS];
};

static void publish(struct capacity *c)
{
    if (pwrite(c->file, &c->ours, sizeof c->ours, 0) < 0)
        log_warn("cannot write to %s: %s", c->path, strerror(errno));
}

/* The sum of all claims, ours too. Removes those of the dead. */
static struct capacity_claim survey(const char *folder)
{
    struct capacity_claim total = {0};
    struct error ignored = {0};
    AUTO_STRLIST names = {0};
    if (!fs_list(folder, &names, &ignored))
        return total;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
        struct capacity_claim claim;
        if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0) {
            unlink(path);
        } else if (fd >= 0 && pread(fd, &claim, sizeof claim, 0) == sizeof claim) {
            total.vms += claim.vms;
            total.memory_bytes += claim.memory_bytes;
            total.disk_bytes += claim.disk_bytes;
        }
    }
    return total;
}

void capacity_sweep(const char *folder)
{
    survey(folder);
}

static bool create_claim(struct capacity *c, struct error *err)
{
    /* Until it is locked, another process may take it for dead and remove it. */
    for (struct stat st = {0}; st.st_nlink == 0;) {
        fd_close(&c->file);
        free(c->path);
        c->path = xasprintf("%s/XXXXXX", c->folder);
        c->file = mkostemp(c->path, O_CLOEXEC);
        if (c->file < 0 || flock(c->file, LOCK_EX) < 0 || fstat(c->file, &st) < 0 ||
            write(c->file, &c->ours, sizeof c->ours) < 0)
            return error_errno(err, "cannot create a file in %s", c->folder);
    }
    return true;
}

static int64_t limit_of(uint64_t bytes)
{
    return bytes == 0 ? INT64_MAX : (int64_t)bytes;
}

bool capacity_open(const char *folder, const struct sandbox_options *options, struct capacity **out,
                   struct error *err)
{
    if (!fs_make_dirs(folder, 0700, err))
        return false;
    struct capacity *c = xcalloc(1, sizeof *c);
    *c = (struct capacity){.folder = xstrdup(folder),
                           .vm_slots = 1 + (int64_t)options->extra_slots,
                           .vm_memory_bytes = (int64_t)options->memory_bytes,
                           .limit = {options->max_vms, limit_of(options->max_memory_bytes),
                                     limit_of(options->max_snapshot_bytes)},
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .released = PTHREAD_COND_INITIALIZER,
                           .queue = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                           .file = -1};
    if (!(c->queue >= 0 || error_errno(err, "cannot open %s", folder)) || !create_claim(c, err)) {
        capacity_free(c);
        return false;
    }
    *out = c;
    return true;
}

void capacity_free(struct capacity *c)
{
    if (c == NULL)
        return;
    if (c->file >= 0)
        unlink(c->path);
    fd_close(&c->file);
    fd_close(&c->queue);
    free(c->path);
    free(c->folder);
    free(c);
}

static void claim_vms(struct capacity *c, int64_t count)
{
    c->ours.vms += count * c->vm_slots;
    c->ours.memory_bytes += count * c->vm_memory_bytes;
    publish(c);
}

/* Takes the queue's lock if it is free, and keeps it. Returns NULL once the VMs
 * are claimed, and else what is lacking. */
static const char *try_claim(struct capacity *c, unsigned count)
{
    if (flock(c->queue, LOCK_EX | LOCK_NB) < 0)
        return "earlier work is waiting too";
    struct capacity_claim total = survey(c->folder);
    if (total.vms + count * c->vm_slots > c->limit.vms)
        return "GLOVEBOX_SANDBOX_MAX_VMS is reached";

    /* On an idle host, waiting would free nothing. */
    if (total.vms > 0 && total.memory_bytes + count * c->vm_memory_bytes > c->limit.memory_bytes)
        return "GLOVEBOX_SANDBOX_MAX_MEMORY is reached";
    if (total.vms > 0 && total.disk_bytes >= c->limit.disk_bytes)
        return "GLOVEBOX_SANDBOX_MAX_SNAPSHOT_DISK is reached";
    claim_vms(c, count);
    return NULL;
}

static bool wait_a_little(struct capacity *c, struct deadline by, const char *lacking,
                          struct error *err)
{
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "no room for a VM came free in time: %s", lacking);
    deadline_cond_wait(&c->released, &c->mutex, deadline_earlier(by, deadline_in(RETRY_MS)));
    return true;
}

bool capacity_reserve(struct capacity *c, unsigned tiers, struct deadline by, struct error *err)
{
    LOCKED(&c->mutex);
    if (c->ours.vms > 0 || tiers > CAPACITY_MAX_TIERS)
        return error_set(err, ERR_INVALID, "a second or too large reservation of VMs");
    if (tiers * c->vm_slots > c->limit.vms)
        return error_set(err, ERR_INVALID, "GLOVEBOX_SANDBOX_MAX_VMS must be at least %u", tiers);
    const char *lacking = try_claim(c, tiers);
    while (lacking != NULL && wait_a_little(c, by, lacking, err))
        lacking = try_claim(c, tiers);
    flock(c->queue, LOCK_UN);
    c->tiers = lacking == NULL ? tiers : 0;
    return lacking == NULL;
}

static bool take_tier(struct capacity *c, unsigned wanted, unsigned *slot)
{
    for (unsigned tier = 0; tier < c->tiers; tier++) {
        if ((tier == wanted || wanted == CAPACITY_NO_TIER) && !c->tier_is_busy[tier]) {
            c->tier_is_busy[tier] = true;
            *slot = tier;
            return true;
        }
    }
    return false;
}

bool capacity_take(struct capacity *c, unsigned tier, struct deadline by, unsigned *slot,
                   struct error *err)
{
    LOCKED(&c->mutex);
    while (!take_tier(c, tier, slot)) {
        const char *lacking = try_claim(c, 1);
        flock(c->queue, LOCK_UN);
        if (lacking == NULL) {
            *slot = CAPACITY_NO_TIER;
            return true;
        }
        if (!wait_a_little(c, by, lacking, err))
            return false;
    }
    return true;
}

void capacity_release(struct capacity *c, unsigned slot)
{
    LOCKED(&c->mutex);
    if (slot == CAPACITY_NO_TIER)
        claim_vms(c, -1);
    else
        c->tier_is_busy[slot] = false;
    pthread_cond_broadcast(&c->released);
}

void capacity_count_snapshot(struct capacity *c, int64_t memory_bytes, int64_t disk_bytes)
{
    LOCKED(&c->mutex);
    c->ours.memory_bytes += memory_bytes;
    c->ours.disk_bytes += disk_bytes;
    publish(c);
}
