/* delegated.c: run as root in a guest. Delegates a cgroup to itself as systemd
 * would, gives up root, and prints what sandbox/jail/cgroup.c then does. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fs.h"
#include "sandbox/jail/cgroup.h"

#define UNIT "/sys/fs/cgroup/unit"
#define SERVICE_ID 500

static struct error err;

static void check(bool ok, const char *step)
{
    if (ok)
        return;
    printf("%s failed: %s\n", step, err.message);
    exit(1);
}

static void put(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_FD fd = open(path, O_WRONLY);
    check(write(fd, text, strlen(text)) > 0, path);
}

static void show(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_BUF text = BUF_INIT(KIB);
    check(fs_read(path, &text, &err), path);
    fputs(buf_str(&text), stdout);
}

static char *find(const char *label)
{
    char *folder = NULL;
    check(cgroup_find(NULL, &folder, &err), "cgroup_find");
    printf("%s: %s\n", label, folder == NULL ? "none" : folder);
    return folder;
}

static void delegate(void)
{
    static const char *const owned[] = {UNIT, UNIT "/cgroup.procs", UNIT "/cgroup.subtree_control"};
    for (size_t i = 0; i < ARRAY_LEN(owned); i++)
        check(chown(owned[i], SERVICE_ID, SERVICE_ID) == 0, "chown");
    check(setxattr(UNIT, "user.delegate", "1", 1, 0) == 0, "setxattr");
    put("/proc/self", "oom_score_adj", "0");
    check(setuid(SERVICE_ID) == 0, "setuid");
}

/* Takes memory without end, once a byte has been written to *go. */
static pid_t start_hog(int *go)
{
    int ends[2];
    check(pipe(ends) == 0, "pipe");
    *go = ends[1];
    pid_t pid = fork();
    char byte = 0;
    if (pid == 0 && read(ends[0], &byte, 1) == 1) {
        for (;;)
            explicit_bzero(xcalloc(1, MIB), MIB);
    }
    return pid;
}

static size_t list_vmms(glob_t *found)
{
    return glob(UNIT "/vmm-*", 0, NULL, found) == 0 ? found->gl_pathc : 0;
}

int main(void)
{
    check(mkdir(UNIT, 0755) == 0, "mkdir");
    put(UNIT, "cgroup.procs", "0");
    find("before");
    delegate();
    struct jail_limits limits = {.cpus = 2, .memory_bytes = GIB, .cgroup = find("delegated")};
    show("/proc/self", "cgroup");

    /* Another start removes a leftover, and leaves one that is in use. */
    int go = -1;
    pid_t hog = start_hog(&go);
    struct cgroup *cgroup = NULL;
    glob_t vmms = {0};
    check(cgroup_new(&limits, hog, &cgroup, &err) && mkdir(UNIT "/vmm-left", 0700) == 0, "new");
    find("again");
    check(list_vmms(&vmms) == 1, "the sweep");
    show(vmms.gl_pathv[0], "cpu.max");
    show(vmms.gl_pathv[0], "memory.max");
    show(vmms.gl_pathv[0], "pids.max");

    bool before = cgroup_ran_out_of_memory(cgroup);
    put(vmms.gl_pathv[0], "memory.max", "8M");
    check(write(go, "x", 1) == 1 && waitpid(hog, NULL, 0) == hog, "the hog");
    printf("out of memory: %d, then %d\n", before, cgroup_ran_out_of_memory(cgroup));
    cgroup_free(cgroup);
    printf("left: %zu\n", list_vmms(&vmms));
    return 0;
}
