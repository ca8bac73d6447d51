#include "sandbox/jail/cgroup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fs.h"

#define MOUNT_POINT "/sys/fs/cgroup"
#define OUR_LEAF "glovebox"
#define VMM_PREFIX "vmm-"

/* What the VMM needs besides its guest: translated code, buffers and I/O threads. */
#define VMM_MEMORY_BYTES (512 * MIB)
#define VMM_THREADS 128
#define CPU_PERIOD_US 100000

struct cgroup {
    char *path;
    int lock; /* tells a sweep that it is in use */
};

PRINTF(4, 5)
static bool set(struct error *err, const char *folder, const char *name, const char *fmt, ...)
{
    AUTO_BUF value = BUF_INIT(64);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&value, fmt, ap);
    va_end(ap);
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, buf_str(&value), value.len) < 0)
        return error_errno(err, "cannot write to %s", path);
    return true;
}

static bool get(const char *folder, const char *name, struct buf *out)
{
    struct error ignored = {0};
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return fs_read(path, out, &ignored);
}

static bool is_delegated(const char *folder)
{
    char flag = 0;
    return (getxattr(folder, "user.delegate", &flag, 1) == 1 ||
            getxattr(folder, "trusted.delegate", &flag, 1) == 1) &&
           flag == '1' && access(folder, W_OK) == 0;
}

/* The delegated cgroup that we are in, or in whose leaf we are; or NULL. */
static char *find_delegated(void)
{
    AUTO_BUF text = BUF_INIT(16 * KIB);
    if (!get("/proc/self", "cgroup", &text))
        return NULL;
    struct span rest = buf_span(&text);
    for (struct span line; span_take_line(&rest, &line);) {
        if (!span_skip(&line, "0::"))
            continue;
        if (span_ends(line, "/" OUR_LEAF))
            line.len -= strlen("/" OUR_LEAF);
        AUTO_FREE char *folder = xasprintf(MOUNT_POINT "%.*s", SPAN_ARG(line));
        return is_delegated(folder) ? TAKE(folder) : NULL;
    }
    return NULL;
}

void cgroup_make_room(void)
{
    AUTO_FREE char *folder = find_delegated();
    AUTO_BUF pids = BUF_INIT(MIB);
    if (folder == NULL || !get(folder, "cgroup.procs", &pids))
        return;
    AUTO_FREE char *leaf = xasprintf("%s/" OUR_LEAF, folder);
    mkdir(leaf, 0755);
    struct span rest = buf_span(&pids);
    for (struct span pid; span_take_line(&rest, &pid);) {
        /* One that stays behind shows later, when the controllers are refused. */
        struct error ignored = {0};
        set(&ignored, leaf, "cgroup.procs", "%.*s", SPAN_ARG(pid));
    }
}

static int lock_folder(const char *path, int how)
{
    AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && flock(fd, how) == 0 ? TAKE_FD(fd) : -1;
}

static void sweep(const char *folder)
{
    /* cgroup_new() shares this lock until its new folder has a lock of its own. */
    AUTO_FD nobody_creates = lock_folder(folder, LOCK_EX | LOCK_NB);
    struct error ignored = {0};
    AUTO_STRLIST names = {0};
    if (nobody_creates < 0 || !fs_list(folder, &names, &ignored))
        return;
    for (size_t i = 0; i < names.len; i++) {
        if (!span_starts(span_of(names.items[i]), VMM_PREFIX))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        AUTO_FD unused = lock_folder(path, LOCK_EX | LOCK_NB);
        if (unused >= 0)
            rmdir(path);
    }
}

bool cgroup_find(const char *wanted, char **out, struct error *err)
{
    cgroup_make_room();
    AUTO_FREE char *folder = wanted != NULL ? xstrdup(wanted) : find_delegated();
    *out = NULL;
    if (folder == NULL)
        return true;
    if (set(err, folder, "cgroup.subtree_control", "+cpu +memory +pids")) {
        sweep(folder);
        *out = TAKE(folder);
    } else if (wanted != NULL) {
        return error_wrap(err, "GLOVEBOX_SANDBOX_CGROUP must be a cgroup v2 folder that has the "
                               "cpu, memory and pids controllers and no processes");
    }
    return true;
}

bool cgroup_new(const struct jail_limits *limits, int pid, struct cgroup **out, struct error *err)
{
    AUTO(cgroup) cgroup = xcalloc(1, sizeof *cgroup);
    char *path = cgroup->path = xasprintf("%s/" VMM_PREFIX "XXXXXX", limits->cgroup);
    AUTO_FD nobody_sweeps = lock_folder(limits->cgroup, LOCK_SH);
    cgroup->lock = mkdtemp(path) != NULL ? lock_folder(path, LOCK_EX) : -1;
    if (cgroup->lock < 0)
        return error_errno(err, "cannot create %s", path);

    /* One CPU more than the guest has, for the VMM's own threads. */
    if (!set(err, path, "cpu.max", "%u %u", (limits->cpus + 1) * CPU_PERIOD_US, CPU_PERIOD_US) ||
        !set(err, path, "memory.max", "%ju",
             (uintmax_t)(limits->memory_bytes + VMM_MEMORY_BYTES)) ||
        !set(err, path, "pids.max", "%u", limits->cpus + VMM_THREADS) ||
        !set(err, path, "cgroup.procs", "%d", pid))
        return false;
    *out = TAKE(cgroup);
    return true;
}

void cgroup_free(struct cgroup *cgroup)
{
    if (cgroup == NULL)
        return;
    rmdir(cgroup->path);
    fd_close(&cgroup->lock);
    free(cgroup->path);
    free(cgroup);
}

bool cgroup_ran_out_of_memory(const struct cgroup *cgroup)
{
    AUTO_BUF events = BUF_INIT(4 * KIB);
    return cgroup != NULL && get(cgroup->path, "memory.events", &events) &&
           !span_contains(buf_span(&events), "\noom_kill 0\n");
}
