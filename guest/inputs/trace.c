#include "guest/inputs/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NONE (-1)
#define NR_FCHMODAT2 452
/* Any later one may take a path. */
#define NR_LAST_KNOWN 462
#define PAGE_BYTES 4096
#define LINGER_SECONDS 3
#define EXIT_CANNOT_RUN 127

/* A call with two paths has two rows. */
static const struct path_call {
    unsigned number;
    int folder, path; /* which arguments they are */
    enum input_use use;
} path_calls[] = {
    {SYS_openat, 0, 1, USE_OPENED},
    {SYS_newfstatat, 0, 1, USE_LOOKED},
    {SYS_statx, 0, 1, USE_LOOKED},
    {SYS_stat, NONE, 0, USE_LOOKED},
    {SYS_lstat, NONE, 0, USE_LOOKED},
    {SYS_statfs, NONE, 0, USE_LOOKED},
    {SYS_access, NONE, 0, USE_LOOKED},
    {SYS_faccessat, 0, 1, USE_LOOKED},
    {SYS_faccessat2, 0, 1, USE_LOOKED},
    {SYS_readlink, NONE, 0, USE_LOOKED},
    {SYS_readlinkat, 0, 1, USE_LOOKED},
    {SYS_chdir, NONE, 0, USE_LOOKED},
    {SYS_mkdir, NONE, 0, USE_LOOKED},
    {SYS_mkdirat, 0, 1, USE_LOOKED},
    {SYS_mknod, NONE, 0, USE_LOOKED},
    {SYS_mknodat, 0, 1, USE_LOOKED},
    {SYS_symlink, NONE, 1, USE_MOVED},
    {SYS_symlinkat, 1, 2, USE_MOVED},
    {SYS_getxattr, NONE, 0, USE_LOOKED},
    {SYS_lgetxattr, NONE, 0, USE_LOOKED},
    {SYS_listxattr, NONE, 0, USE_LOOKED},
    {SYS_llistxattr, NONE, 0, USE_LOOKED},
    {SYS_inotify_add_watch, NONE, 1, USE_LOOKED},
    {SYS_name_to_handle_at, 0, 1, USE_LOOKED},
    {SYS_getdents, 0, NONE, USE_LISTED},
    {SYS_getdents64, 0, NONE, USE_LISTED},
    {SYS_open, NONE, 0, USE_OPENED},
    {SYS_openat2, 0, 1, USE_OPENED},
    {SYS_creat, NONE, 0, USE_OPENED},
    {SYS_execve, NONE, 0, USE_OPENED},
    {SYS_execveat, 0, 1, USE_OPENED},
    {SYS_truncate, NONE, 0, USE_OPENED},
    {SYS_chmod, NONE, 0, USE_OPENED},
    {SYS_fchmodat, 0, 1, USE_OPENED},
    {NR_FCHMODAT2, 0, 1, USE_OPENED},
    {SYS_chown, NONE, 0, USE_OPENED},
    {SYS_lchown, NONE, 0, USE_OPENED},
    {SYS_fchownat, 0, 1, USE_OPENED},
    {SYS_utime, NONE, 0, USE_OPENED},
    {SYS_utimes, NONE, 0, USE_OPENED},
    {SYS_futimesat, 0, 1, USE_OPENED},
    {SYS_utimensat, 0, 1, USE_OPENED},
    {SYS_setxattr, NONE, 0, USE_OPENED},
    {SYS_lsetxattr, NONE, 0, USE_OPENED},
    {SYS_removexattr, NONE, 0, USE_OPENED},
    {SYS_lremovexattr, NONE, 0, USE_OPENED},
    {SYS_link, NONE, 0, USE_OPENED},
    {SYS_link, NONE, 1, USE_OPENED},
    {SYS_linkat, 0, 1, USE_OPENED},
    {SYS_linkat, 2, 3, USE_OPENED},
    {SYS_unlink, NONE, 0, USE_MOVED},
    {SYS_unlinkat, 0, 1, USE_MOVED},
    {SYS_rmdir, NONE, 0, USE_MOVED},
    {SYS_rename, NONE, 0, USE_MOVED},
    {SYS_rename, NONE, 1, USE_MOVED},
    {SYS_renameat, 0, 1, USE_MOVED},
    {SYS_renameat, 2, 3, USE_MOVED},
    {SYS_renameat2, 0, 1, USE_MOVED},
    {SYS_renameat2, 2, 3, USE_MOVED},
};

/* After one of these, a path may not mean what it seems to, or a process is not as it would be. */
static const unsigned confusing_calls[] = {
    SYS_mount,  SYS_move_mount,        SYS_open_tree, SYS_fsopen, SYS_pivot_root,
    SYS_chroot, SYS_open_by_handle_at, SYS_setns,     SYS_ptrace,
};

struct call_filter {
    struct sock_filter code[2 * (ARRAY_LEN(path_calls) + ARRAY_LEN(confusing_calls)) + 16];
    unsigned short len;
};

static void emit(struct call_filter *filter, uint16_t code, uint32_t value)
{
    filter->code[filter->len++] = (struct sock_filter)BPF_STMT(code, value);
}

static void emit_rule(struct call_filter *filter, uint16_t test, uint32_t value, uint32_t action)
{
    filter->code[filter->len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | test, value, 0, 1);
    emit(filter, BPF_RET, action);
}

static bool install_filter(void)
{
    struct call_filter filter = {0};
    emit(&filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
    emit_rule(&filter, BPF_JEQ, AUDIT_ARCH_I386, SECCOMP_RET_TRACE);
    emit(&filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    emit_rule(&filter, BPF_JGT, NR_LAST_KNOWN, SECCOMP_RET_TRACE);
    /* It opens files without a system call. Containers lack it too, so programs do without. */
    emit_rule(&filter, BPF_JEQ, SYS_io_uring_setup, SECCOMP_RET_ERRNO | ENOSYS);
    for (size_t i = 0; i < ARRAY_LEN(path_calls); i++)
        emit_rule(&filter, BPF_JEQ, path_calls[i].number, SECCOMP_RET_TRACE);
    for (size_t i = 0; i < ARRAY_LEN(confusing_calls); i++)
        emit_rule(&filter, BPF_JEQ, confusing_calls[i], SECCOMP_RET_TRACE);
    emit(&filter, BPF_RET, SECCOMP_RET_ALLOW);

    struct sock_fprog program = {filter.len, filter.code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/* The C library's ptrace() takes numbers as pointers. */
static long trace(int request, pid_t thread, unsigned long address, unsigned long data)
{
    return syscall(SYS_ptrace, request, thread, address, data);
}

/* Page by page, since the next one may not be mapped. */
static bool read_path(pid_t thread, uint64_t address, char out[static PATH_MAX])
{
    for (size_t have = 0; have < PATH_MAX;) {
        size_t len = MIN_OF(PAGE_BYTES - (address + have) % PAGE_BYTES, PATH_MAX - have);
        struct iovec ours = {out + have, len};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
        struct iovec theirs = {(void *)(address + have), len};
        if (process_vm_readv(thread, &ours, 1, &theirs, 1, 0) < 0)
            return false;
        if (memchr(out + have, '\0', len) != NULL)
            return true;
        have += len;
    }
    errno = EFAULT;
    return false;
}

static void note_path(const struct checkout_watch *watch, pid_t thread,
                      const struct path_call *call, const uint64_t *arguments)
{
    char path[PATH_MAX] = ".";
    if (call->path != NONE && !read_path(thread, arguments[call->path], path)) {
        /* With these two, the call itself comes to nothing. */
        if (errno != EFAULT && errno != ESRCH)
            watch->inputs->unknown = "runs a program that cannot be watched";
        return;
    }
    /* An empty one stands for a descriptor, which was noted when it was opened. */
    int folder = call->folder == NONE ? AT_FDCWD : (int)arguments[call->folder];
    if (path[0] != '\0')
        lookup_follow(watch, thread, folder, path, call->use);
}

static void note_call(const struct checkout_watch *watch, pid_t thread)
{
    struct __ptrace_syscall_info info = {0};
    if (trace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, (uintptr_t)&info) < 0 && errno == ESRCH)
        return;
    bool is_known = false;
    for (size_t i = 0; i < ARRAY_LEN(path_calls) && info.arch == AUDIT_ARCH_X86_64; i++) {
        if (path_calls[i].number == info.seccomp.nr) {
            note_path(watch, thread, &path_calls[i], info.seccomp.args);
            is_known = true;
        }
    }
    if (!is_known)
        watch->inputs->unknown = "makes a system call that cannot be followed";
}

static void resume(const struct checkout_watch *watch, pid_t thread, int status)
{
    int event = status >> 16;
    int signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_SECCOMP)
        note_call(watch, thread);
    /* The kernel opens a script's interpreter by itself. */
    if (event == PTRACE_EVENT_EXEC)
        lookup_follow(watch, thread, AT_FDCWD, "/proc/self/exe", USE_OPENED);
    bool is_paused = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    trace(is_paused ? PTRACE_LISTEN : PTRACE_CONT, thread, 0, event == 0 ? (unsigned)signal : 0);
}

static volatile sig_atomic_t has_lingered;

static void on_alarm(int signal)
{
    (void)signal;
    has_lingered = true;
}

/* It repeats, since the first may come between two waits. */
static void start_alarm(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {LINGER_SECONDS, 0}}, NULL);
}

static int follow_all(const struct checkout_watch *watch, pid_t command)
{
    int result = EXIT_CANNOT_RUN;
    while (!has_lingered) {
        int status = 0;
        pid_t thread = waitpid(-1, &status, __WALL);
        if (thread < 0 && errno == ECHILD)
            return result;
        if (thread > 0 && WIFSTOPPED(status)) {
            resume(watch, thread, status);
        } else if (thread == command) {
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            start_alarm();
        }
    }
    watch->inputs->unknown = "leaves a process running";
    return result;
}

static _Noreturn void become_command(int go_ahead, char **argv)
{
    char byte = 0;
    if (read(go_ahead, &byte, 1) == 1 && install_filter())
        execvp(argv[0], argv);
    fprintf(stderr, "cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

bool trace_command(const struct checkout_watch *watch, char **argv, int *status, struct error *err)
{
    int ends[2];
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot prepare to trace");
    AUTO_FD theirs = ends[0];
    AUTO_FD ours = ends[1];
    pid_t command = fork();
    if (command < 0)
        return error_errno(err, "cannot fork");
    if (command == 0) {
        fd_close(&ours);
        become_command(theirs, argv);
    }
    unsigned options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    if (trace(PTRACE_SEIZE, command, 0, options) < 0 || write(ours, "", 1) != 1)
        return error_errno(err, "cannot trace %s", argv[0]);
    *status = follow_all(watch, command);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return true;
}
