#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/agent/agent.h"
#include "sandbox/wire/layout.h"
#include "sandbox/wire/results.h"

#define HOST_NAME "glovebox"

void boot_write(const char *path, const char *text)
{
    AUTO_FD fd = must(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), path);
    must(write(fd, text, strlen(text)), path);
}

static void make_folder(const char *path)
{
    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        must(-1, path);
}

static void mount_at(const char *path, const char *type, const char *source, unsigned long flags,
                     const char *options)
{
    make_folder(path);
    if (mount(source, path, type, flags, options) < 0)
        die("cannot mount %s (%s): %s", source, type, strerror(errno));
}

static void load_modules(void)
{
    struct error err = {0};
    AUTO_STRLIST names = {0};
    if (!fs_list("/modules", &names, &err) && err.kind != ERR_NOT_FOUND)
        die("%s", err.message);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("/modules/%s", names.items[i]);
        AUTO_FD fd = must(open(path, O_RDONLY | O_CLOEXEC), path);

        /* A module may be for a device or a CPU that this VM does not have. */
        if (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != ENODEV && errno != EEXIST)
            must(-1, path);
        unlink(path);
    }
}

static void enter_root(void)
{
    mount_at("/dev", "devtmpfs", "dev", 0, NULL);
    mount_at("/image", "erofs", "/dev/vda", MS_RDONLY, NULL);

    /* Else each VM would fill its sparse disk with zeroed tables, and read ahead
     * a bitmap for every block group. */
    mount_at("/scratch", "ext4", "/dev/vdb", MS_NOATIME,
             "noinit_itable,nobarrier,no_prefetch_block_bitmaps");
    make_folder("/scratch/upper");
    make_folder("/scratch/work");
    mount_at("/new", "overlay", "root", MS_NOATIME,
             "lowerdir=/image,upperdir=/scratch/upper,workdir=/scratch/work,redirect_dir=on");
    must(chdir("/new"), "chdir");
    must(mount(".", "/", NULL, MS_MOVE, NULL), "moving the root");
    must(chroot("."), "chroot");
}

static void mount_kernel_folders(void)
{
    const unsigned long plain = MS_NOSUID | MS_NODEV;
    mount_at("/proc", "proc", "proc", plain, NULL);
    mount_at("/sys", "sysfs", "sys", plain, NULL);
    mount_at("/sys/fs/cgroup", "cgroup2", "cgroup", plain, NULL);
    mount_at("/run", "tmpfs", "run", plain, "mode=755");
    mount_at("/dev", "devtmpfs", "dev", MS_NOSUID, NULL);
    mount_at("/dev/shm", "tmpfs", "shm", plain, "mode=1777");
    mount_at("/dev/pts", "devpts", "pts", MS_NOSUID, "gid=5,mode=620,ptmxmode=666");
    must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
    must(symlink("/proc/self/fd/0", "/dev/stdin"), "/dev/stdin");
    must(symlink("/proc/self/fd/1", "/dev/stdout"), "/dev/stdout");
    must(symlink("/proc/self/fd/2", "/dev/stderr"), "/dev/stderr");
}

static void provide_folder(const char *path, uid_t owner, mode_t mode)
{
    make_folder(path);
    must(chown(path, owner, owner), path);
    must(chmod(path, mode), path);
}

static void start_network(void)
{
    AUTO_FD fd = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    must(ioctl(fd, SIOCSIFFLAGS, &loopback), "starting the loopback interface");
    must(sethostname(HOST_NAME, strlen(HOST_NAME)), "sethostname");
    boot_write("/etc/hosts", "127.0.0.1 localhost " HOST_NAME "\n::1 localhost ip6-localhost\n");
}

static void install_program(int from, const char *path)
{
    AUTO_FD to = must(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755), path);
    while (must(sendfile(to, from, NULL, 16 * MIB), path) > 0)
        continue;
}

void boot_system(void)
{
    umask(022);
    AUTO_FD results = must(open("/results", O_RDONLY | O_CLOEXEC), "/results");
    unlink("/results");
    load_modules();
    enter_root();
    mount_kernel_folders();
    provide_folder("/tmp", 0, 01777);
    provide_folder("/run/lock", 0, 01777);
    make_folder(RUN_FOLDER);
    install_program(results, RESULTS_PROGRAM);
    make_folder("/home");
    provide_folder(GUEST_HOME, RUNNER_ID, 0755);
    provide_folder(GUEST_WORK, RUNNER_ID, 0755);
    must(chdir(GUEST_WORK), GUEST_WORK);
    start_network();
    must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8192, 524288}), "setrlimit");
}

void boot_read_env(struct strlist *env)
{
    strlist_add_all(env,
                    "PATH=" GUEST_HOME
                    "/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                    "HOME=" GUEST_HOME, "USER=" GUEST_USER, "LOGNAME=" GUEST_USER, "LANG=C.UTF-8",
                    NULL);
    struct error err = {0};
    AUTO_BUF text = BUF_INIT(64 * KIB);
    if (!fs_read("/etc/glovebox/env", &text, &err) && err.kind != ERR_NOT_FOUND)
        die("%s", err.message);
    struct span rest = buf_span(&text);
    span_skip(&rest, "\xEF\xBB\xBF");
    for (struct span line; span_take_line(&rest, &line);) {
        /* Setup installs tools such as pnpm and uv there, whatever the image. */
        if (span_skip(&line, "PATH="))
            strlist_addf(env, "PATH=" GUEST_HOME "/.local/bin:%.*s", SPAN_ARG(line));
        else if (span_has_byte(line, '=') && !span_starts(line, "#"))
            strlist_add_span(env, line);
    }
}
