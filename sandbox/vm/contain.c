/* contain.c: ties the life of every VMM to the life of one process. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "sandbox/jail/cgroup.h"
#include "sandbox/sandbox.h"

#define NAMESPACES (CLONE_NEWPID | CLONE_NEWNS)

static bool write_text(const char *path, const char *text)
{
    AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

/* Unless a process is dumpable these files are root's, so it must be for a moment. */
static bool map_ids(const char *users, const char *groups)
{
    int was_dumpable = prctl(PR_GET_DUMPABLE);
    prctl(PR_SET_DUMPABLE, 1);
    bool mapped = write_text("/proc/self/uid_map", users) &&
                  write_text("/proc/self/setgroups", "deny") &&
                  write_text("/proc/self/gid_map", groups);
    return prctl(PR_SET_DUMPABLE, was_dumpable == 1) == 0 && mapped;
}

/* Without root it takes a user namespace, in which we keep our ids. */
static bool enter_namespaces(void)
{
    AUTO_FREE char *users = xasprintf("%u %u 1", geteuid(), geteuid());
    AUTO_FREE char *groups = xasprintf("%u %u 1", getegid(), getegid());
    return unshare(NAMESPACES) == 0 ||
           (unshare(CLONE_NEWUSER | NAMESPACES) == 0 && map_ids(users, groups));
}

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,
                                    SIGALRM, SIGTERM, SIGUSR1, SIGUSR2};

static void catch_fatal_signals(void (*handler)(int))
{
    for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++) {
        struct sigaction old;
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = handler}, NULL);
    }
}

static volatile sig_atomic_t first_process; /* a pidfd */
static volatile sig_atomic_t caught;

static void kill_first_process(int number)
{
    caught = number;
    pidfd_send_signal(first_process, SIGKILL, NULL, 0);
}

/* Keeps only `alive` open, so that the child's peers see its descriptors close. */
static _Noreturn void wait_for_child(pid_t child, int alive)
{
    dup2(alive, 0);
    closefrom(1);

    /* Whoever signals us and waits then knows that every VMM has gone. */
    first_process = pidfd_open(child, 0);
    if (first_process >= 0)
        catch_fatal_signals(kill_first_process);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (caught != 0) {
        signal(caught, SIG_DFL);
        raise(caught);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void exit_by_signal(int number)
{
    _exit(128 + number);
}

static bool become_first_process(int parent_alive, struct error *err)
{
    /* The pipe tells of a parent that died before the signal was asked for. */
    struct pollfd parent = {.fd = parent_alive, .events = POLLIN};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || poll(&parent, 1, 0) != 0)
        exit_by_signal(SIGKILL);

    /* The kernel drops any signal that PID 1 has no handler for. */
    catch_fatal_signals(exit_by_signal);

    /* Bubblewrap, and we, look up children in /proc by the ids that we see. */
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return error_errno(err, "cannot mount /proc in a new PID namespace (a container must not "
                                "mask parts of it)");
    return true;
}

/* Else a VM's file could get the number of a closed one, and a guest's output with it. */
static void occupy_standard_descriptors(void)
{
    int fd = 0;
    while (fd >= 0 && fd <= STDERR_FILENO)
        fd = open("/dev/null", O_RDWR);
    fd_close(&fd);
}

/* Each guest may hold a few hundred, through its gateway connections. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool sandbox_contain(struct error *err)
{
    allow_more_descriptors();
    occupy_standard_descriptors();
    cgroup_make_room();
    AUTO_FD watched = -1;
    AUTO_FD alive = -1;
    if (!io_pipe(&watched, &alive, err))
        return false;
    if (!enter_namespaces())
        return error_errno(err, "cannot create a PID namespace (this takes root or unprivileged "
                                "user namespaces)");
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return error_errno(err, "fork");
    if (child > 0)
        wait_for_child(child, alive);
    fd_close(&alive);
    return become_first_process(watched, err);
}
