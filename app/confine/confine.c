/* confine.c: rights are given up in stages, since each needs some of what the next takes away.
 *
 * No id is mapped into the user namespace. So nothing is written to /proc, the process
 * never has to be dumpable, and it could neither own a file nor make a further namespace. */
#include "app/confine/confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/io.h"

/* A range that systemd's and Debian's rules leave to nobody, just past that of the VMMs. */
#define FIRST_OWN_ID UINT32_C(0x71000000)
#define OWN_IDS (UINT32_C(1) << 24)
#define NOBODY 65534

#define TRY_TIMEOUT_MS MINUTE_MS

static bool become(uint32_t id)
{
    return setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0;
}

/* Root in a container may have few ids to give. With none, it stays itself, with no capability. */
static bool give_up_root(struct error *err)
{
    uint32_t id = 0;
    crypto_random(&id, sizeof id);
    if (geteuid() != 0 || become(FIRST_OWN_ID + id % OWN_IDS) || become(NOBODY))
        return true;
    return errno == EPERM || errno == EINVAL || error_errno(err, "cannot give up root");
}

static bool enter_namespaces(struct error *err)
{
    if (chdir("/") < 0)
        return error_errno(err, "cannot leave the working folder");
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
        return error_errno(err,
                           "cannot create namespaces (this takes unprivileged user namespaces)");
    return true;
}

/* /proc only serves as a folder that is sure to exist. */
static bool empty_the_view(bool has_view, struct error *err)
{
    const unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_errno(err, "cannot detach from the host's mounts");
#ifdef __SANITIZE_ADDRESS__
    /* Only the tests' build: it needs its own entry in /proc, and its symbols. */
    (void)has_view;
    return mount("proc", "/proc", "proc", flags, NULL) == 0 ||
           error_errno(err, "cannot mount /proc");
#else
    if (has_view)
        return true;
    if (mount("none", "/proc", "tmpfs", flags, "size=4k,mode=555") < 0 || chdir("/proc") < 0)
        return error_errno(err, "cannot mount an empty root");
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
        return error_errno(err, "cannot change to an empty root");
    return true;
#endif
}

/* A change of ids clears the death signal, and may leave the process dumpable. */
static bool drop_privileges(int death_signal, struct error *err)
{
    for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        if (prctl(PR_CAPBSET_DROP, capability) < 0)
            return error_errno(err, "cannot drop capabilities");
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) < 0)
        return error_errno(err, "cannot drop capabilities");
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, death_signal) < 0)
        return error_errno(err, "prctl");
    return true;
}

static int exit_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static _Noreturn void wait_for_children(pid_t confined, const sigset_t *signals)
{
    int result = 0;
    for (;;) {
        int status = 0;
        pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended < 0)
            _exit(result);
        if (ended == confined)
            confined = 0;
        if (ended > 0 && result == 0)
            result = exit_status(status);
        if (result != 0 && confined != 0)
            kill(confined, SIGKILL);
        int number = ended > 0 ? SIGCHLD : sigwaitinfo(signals, NULL);
        if (confined != 0 && number > 0 && number != SIGCHLD)
            kill(confined, number);
    }
}

/* The child goes on only once it has heard back. It then knows that this process is
 * confined too, and was alive after the child had asked to die with it. */
static _Noreturn void stay_behind(pid_t child, int line, int death_signal, const sigset_t *signals)
{
    const struct confine_rule rules[] = {
        {.calls = "wait4 rt_sigtimedwait"},
        {"kill", {CONFINE_INT_IS(0, (uint64_t)child)}},
        {0},
    };
    dup2(line, 0);
    closefrom(1);
    struct error ignored = {0};
    char byte = 0;
    bool confined = io_read_exact(0, &byte, 1, DEADLINE_NEVER, &ignored) &&
                    drop_privileges(death_signal, &ignored) &&
                    confine_filter_load(&(struct confine_filter){.rules = rules}, &ignored);
    if (confined && !io_write_all(0, span_of("!"), DEADLINE_NEVER, &ignored))
        kill(child, SIGKILL);
    close(0);
    wait_for_children(child, signals);
}

static bool confine_child(bool has_view, const struct confine_filter *filter, int line,
                          struct error *err)
{
    if (setsid() < 0)
        return error_errno(err, "cannot leave the terminal's session");
    if (!empty_the_view(has_view, err) || !drop_privileges(SIGKILL, err) ||
        !confine_filter_load(filter, err))
        return false;
    char byte = 0;
    if (!io_write_all(line, span_of("?"), DEADLINE_NEVER, err) ||
        !io_read_exact(line, &byte, 1, DEADLINE_NEVER, err))
        return error_wrap(err, "its parent could not be confined");
    return true;
}

bool confine_in_view(const struct confine_view *view, const struct confine_filter *filter,
                     struct error *err)
{
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    AUTO_FD parents = -1;
    AUTO_FD childs = -1;

    /* The files of a view are for this user alone, so the process keeps its id. */
    if (!(view == NULL ? give_up_root(err) : view_enter(view, err)))
        return false;
    if (!enter_namespaces(err) || !io_socketpair(&parents, &childs, err))
        return false;

    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    fflush(NULL);
    pid_t child = fork();
    if (child > 0)
        stay_behind(child, parents, death_signal, &signals);
    if (child < 0)
        return error_errno(err, "fork");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    fd_close(&parents);
    return confine_child(view != NULL, filter, childs, err);
}

bool confine(const struct confine_filter *filter, struct error *err)
{
    return confine_in_view(NULL, filter, err);
}

static _Noreturn void try_in_child(const struct confine_view *view,
                                   const struct confine_filter *filter, int report)
{
    struct error err = {0};
    if (confine_in_view(view, filter, &err))
        _exit(0);
    struct error ignored = {0};
    _exit(io_write_all(report, span_of(err.message), DEADLINE_NEVER, &ignored) ? 1 : 2);
}

bool confine_try_in_view(const struct confine_view *view, const struct confine_filter *filter,
                         struct error *err)
{
    AUTO_FD ours = -1;
    AUTO_FD theirs = -1;
    if (!io_socketpair(&ours, &theirs, err))
        return false;
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return error_errno(err, "fork");
    if (child == 0)
        try_in_child(view, filter, theirs);
    fd_close(&theirs);

    AUTO_BUF report = BUF_INIT(sizeof err->message);
    bool heard = io_read_all(ours, deadline_in(TRY_TIMEOUT_MS), &report, err);
    if (!heard)
        kill(child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!heard || status == 0)
        return heard;
    if (report.len > 0)
        return error_set(err, ERR_SYSTEM, "%s", buf_str(&report));
    return error_set(err, ERR_SYSTEM, "a confined process ended with status %d",
                     exit_status(status));
}

bool confine_try(const struct confine_filter *filter, struct error *err)
{
    return confine_try_in_view(NULL, filter, err);
}
