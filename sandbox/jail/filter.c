#include "sandbox/jail/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/thread.h"
#include "sandbox/jail/scratch.h"

/* What QEMU, Firecracker and their loader need. Nothing that changes a file's mode
 * or owner may be added: that is what keeps shared files read-only. */
static const char allowed[] =
    /* Descriptors and files. */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek open openat "
    "close close_range dup dup2 dup3 fcntl fstat stat lstat newfstatat statx statfs fstatfs access "
    "faccessat faccessat2 readlink readlinkat getdents64 getcwd fsync fdatasync ftruncate "
    "fadvise64 unlink unlinkat umask pipe pipe2 "
    /* Waiting. */
    "poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 signalfd4 "
    "timerfd_create timerfd_settime timerfd_gettime futex nanosleep clock_nanosleep sched_yield "
    "restart_syscall "
    /* Unix sockets; socket() itself is below. */
    "bind listen accept accept4 connect shutdown sendto sendmsg recvfrom recvmsg getsockname "
    "getpeername getsockopt setsockopt "
    /* Memory. */
    "brk mmap munmap mremap mprotect madvise mincore msync memfd_create membarrier "
    /* Threads and signals. */
    "set_tid_address set_robust_list rseq arch_prctl rt_sigaction rt_sigprocmask rt_sigreturn "
    "rt_sigpending rt_sigtimedwait sigaltstack kill tkill tgkill exit exit_group "
    /* Facts. */
    "getpid getppid gettid getuid geteuid getgid getegid uname sysinfo getrusage getrlimit "
    "prlimit64 sched_getaffinity getcpu getrandom clock_gettime clock_getres gettimeofday time "
    /* To be started, and to add a tighter filter of its own. */
    "execve prctl seccomp";

static int allow_listed(scmp_filter_ctx filter)
{
    int failure = 0;
    struct span rest = span_of(allowed);
    for (struct span word; failure == 0 && span_take_field(&rest, ' ', &word);) {
        AUTO_FREE char *name = span_dup(word);
        failure = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0);
    }
    return failure;
}

static bool allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint64_t mask,
                     uint64_t value)
{
    struct scmp_arg_cmp test = {argument, SCMP_CMP_MASKED_EQ, mask, value};
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, 1, &test) == 0;
}

/* KVM's own, and the few that a runtime tries on any descriptor. Those of file
 * systems and terminals stay out. */
static bool allow_ioctls(scmp_filter_ctx filter)
{
    return allow_if(filter, SCMP_SYS(ioctl), 1, _IOC_TYPEMASK << _IOC_TYPESHIFT,
                    KVMIO << _IOC_TYPESHIFT) &&
           allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONBIO) &&
           allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIOCLEX) &&
           allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, TCGETS);
}

/* Space that is taken past the end of a file escapes the limit on file size, and
 * could fill the host's disk. These modes cannot take any. */
static bool allow_fallocate(scmp_filter_ctx filter)
{
    return allow_if(filter, SCMP_SYS(fallocate), 1, UINT32_MAX, 0) &&
           allow_if(filter, SCMP_SYS(fallocate), 1, UINT32_MAX, FALLOC_FL_ZERO_RANGE) &&
           allow_if(filter, SCMP_SYS(fallocate), 1, UINT32_MAX,
                    FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
}

static bool add_rules(scmp_filter_ctx filter)
{
    /* Threads, but no processes and no namespaces. */
    const uint64_t clone_mask = CLONE_THREAD | CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID |
                                CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    return allow_listed(filter) == 0 && allow_ioctls(filter) && allow_fallocate(filter) &&
           allow_if(filter, SCMP_SYS(clone), 0, clone_mask, CLONE_THREAD) &&
           allow_if(filter, SCMP_SYS(socket), 0, UINT32_MAX, AF_UNIX) &&
           allow_if(filter, SCMP_SYS(socketpair), 0, UINT32_MAX, AF_UNIX);
}

static bool compile(int *out, struct error *err)
{
    AUTO_FD fd = -1;
    if (!scratch_in_memory("filter", &fd, err))
        return false;

    /* ENOSYS makes libraries fall back, from clone3 and io_uring for example. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool built = filter != NULL && add_rules(filter) && seccomp_export_bpf(filter, fd) == 0;
    seccomp_release(filter);
    if (!built)
        return error_set(err, ERR_SYSTEM, "cannot build the seccomp filter");
    if (!scratch_freeze(&fd, err))
        return false;
    *out = TAKE_FD(fd);
    return true;
}

bool jail_filter_open(int *out, struct error *err)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int compiled = -1;
    LOCKED(&mutex);
    return (compiled >= 0 || compile(&compiled, err)) && scratch_reopen(compiled, out, err);
}
