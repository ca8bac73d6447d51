#include "app/confine/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/span.h"

#define NEW_NAMESPACES                                                                         \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
     CLONE_NEWCGROUP)

/* A caller may hide a refusal, and then work less well. The tests' build must not miss that. */
#ifdef __SANITIZE_ADDRESS__
#define REFUSAL SCMP_ACT_KILL_PROCESS
#else
#define REFUSAL SCMP_ACT_ERRNO(ENOSYS)
#endif

static const struct confine_rule for_all[] = {
    {.calls = "read write writev poll ppoll close"},
    /* A socket from outside stays in the host's network. Given an address, TCP Fast Open
     * would connect it anew. So there is no sendmsg() either. */
    {"sendto", {{4, UINT64_MAX, 0}}},
    {.calls = "brk munmap mremap madvise"},
    {"mmap mprotect", {{2, PROT_EXEC, 0}}},
    {.calls = "futex clock_gettime gettimeofday time clock_nanosleep getrandom getpid gettid"},
    {.calls = "rt_sigaction rt_sigprocmask rt_sigreturn restart_syscall exit exit_group"},
#ifdef __SANITIZE_ADDRESS__
    /* Only the tests' build: it reads its symbols, and traces itself to look for leaks. */
    {"open", {{1, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}}},
    {"fcntl", {CONFINE_INT_IS(1, F_SETFD)}},
    {"ioctl", {CONFINE_INT_IS(1, TCGETS)}},
    {"openat", {{2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}}},
    {.calls = "stat fstat newfstatat lseek readlink getdents getdents64 clone "
              "ptrace prctl "
              "wait4 getppid sigaltstack sched_yield sched_getaffinity prlimit64"},
#endif
    {0},
};

static const struct confine_rule for_threads[] = {
    {"clone", {{0, CLONE_THREAD | NEW_NAMESPACES, CLONE_THREAD}}},
    {.calls = "set_robust_list rseq"},
    {0},
};

static int allow(scmp_filter_ctx context, const struct confine_rule *rule)
{
    struct scmp_arg_cmp tests[ARRAY_LEN(rule->tests)];
    unsigned count = 0;
    for (size_t i = 0; i < ARRAY_LEN(rule->tests); i++) {
        const struct confine_test *test = &rule->tests[i];
        if (test->mask != 0)
            tests[count++] =
                (struct scmp_arg_cmp){test->argument, SCMP_CMP_MASKED_EQ, test->mask, test->value};
    }
    int failure = 0;
    struct span rest = span_of(rule->calls);
    for (struct span word; failure == 0 && span_take_field(&rest, ' ', &word);) {
        AUTO_FREE char *name = span_dup(word);
        failure = seccomp_rule_add_array(context, SCMP_ACT_ALLOW,
                                         seccomp_syscall_resolve_name(name), count, tests);
    }
    return failure;
}

static int allow_all(scmp_filter_ctx context, const struct confine_rule *rules)
{
    int failure = 0;
    for (; failure == 0 && rules != NULL && rules->calls != NULL; rules++)
        failure = allow(context, rules);
    return failure;
}

bool confine_filter_load(const struct confine_filter *filter, struct error *err)
{
    scmp_filter_ctx context = seccomp_init(REFUSAL);
    int failure = context == NULL ? -ENOMEM : allow_all(context, for_all);
#ifdef __SANITIZE_ADDRESS__
    /* Its flags cannot be filtered. After ENOSYS, the C library falls back to clone(). */
    if (failure == 0)
        failure = seccomp_rule_add(context, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
#endif
    if (failure == 0 && filter->threads)
        failure = allow_all(context, for_threads);
    if (failure == 0)
        failure = allow_all(context, filter->rules);
    if (failure == 0)
        failure = allow_all(context, filter->more);
    if (failure == 0)
        failure = seccomp_load(context);
    seccomp_release(context);
    errno = -failure;
    return failure == 0 || error_errno(err, "cannot load a seccomp filter");
}
