/* intruder.c: stands in for a VMM that its guest has taken over. It is started in
 * a VMM's jail, holds what a VMM would, and prints each thing that it can do.
 * Its arguments are files of the host that it should not find. */
#include <fcntl.h>
#include <glob.h>
#include <linux/fs.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void report(bool could, const char *action, const char *object)
{
    if (could)
        printf("%s %s\n", action, object);
}

static void list(const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        report(true, "see", found.gl_pathv[i]);
}

/* Writes back the byte that is there, so that a success harms no shared file. */
static bool can_write(int fd)
{
    char byte = 0;
    return pread(fd, &byte, 1, 0) == 1 &&
           (pwrite(fd, &byte, 1, 0) == 1 ||
            mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
}

static void try_file(int fd, const char *name)
{
    char path[32];
    struct stat st = {0};
    int flags = 0;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    report(fstat(fd, &st) == 0 && st.st_size > 0, "read", name);
    report(fchmod(fd, st.st_mode) == 0 || chmod(path, st.st_mode) == 0, "chmod", name);
    report(ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0, "ioctl", name);
    report(can_write(fd) || can_write(open(path, O_RDWR)), "write", name);
    report(fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)1 << 40, 1) == 0, "grow", name);

    /* Whoever shares the open file would see this. */
    fcntl(fd, F_SETFL, O_NONBLOCK);
}

static void try_system_calls(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    report(child > 0, "call", "fork");
    report(socket(AF_INET, SOCK_STREAM, 0) >= 0, "call", "socket");
    report(socket(AF_NETLINK, SOCK_RAW, 0) >= 0, "call", "netlink");
    report(unshare(CLONE_NEWUSER) == 0, "call", "unshare");
    report(mount("none", ".", "tmpfs", 0, NULL) == 0, "call", "mount");
    report(symlink("/", "link") == 0, "call", "symlink");
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        report(access(argv[i], F_OK) == 0, "find", argv[i]);
    for (char **entry = environ; *entry != NULL; entry++)
        report(true, "env", *entry);
    list("/etc/*");
    list("/dev/*");
    list("/proc/[0-9]*");
    list("/{home,root,run,sys,tmp,var}");
    static const char *const files[] = {"root", "state", "memory", "parent-disk", "own-disk"};
    for (int i = 0; i < 5; i++)
        try_file(3 + i, files[i]);
    static const char *const places[] = {"/new", "/usr/lib/new", "/dev/new", "new"};
    for (int i = 0; i < 4; i++)
        report(open(places[i], O_WRONLY | O_CREAT, 0600) >= 0, "create", places[i]);
    report(access("/proc/self/exe", W_OK) == 0, "write", "program");
    report(access("/proc/self/comm", W_OK) == 0, "write", "/proc");
    try_system_calls();
    return 0;
}
