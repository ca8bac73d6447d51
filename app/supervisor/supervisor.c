#include "app/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/review/stages.h"
#include "app/supervisor/role.h"
#include "base/frame.h"
#include "base/log.h"
#include "base/process.h"

#define EXIT_ROLE_DIED 1

struct child {
    const char *role;
    struct process *process;
    int channel;
};

static void child_release(struct child *child)
{
    process_free(TAKE(child->process));
    fd_close(&child->channel);
}
#define AUTO_CHILD __attribute__((cleanup(child_release))) struct child

struct invocation {
    struct strlist argv;
    struct strlist env;
};

static void invocation_release(struct invocation *invocation)
{
    strlist_release(&invocation->argv);
    strlist_release(&invocation->env);
}
#define AUTO_INVOCATION __attribute__((cleanup(invocation_release))) struct invocation

static struct invocation invocation_of(const char *role)
{
    struct invocation invocation = {0};
    const char *path = getenv("PATH");
    strlist_add_all(&invocation.argv, PROCESS_SELF, ROLE_COMMAND, role, NULL);
    strlist_addf(&invocation.env, "PATH=%s", path == NULL ? "/usr/bin:/bin" : path);
    return invocation;
}

static bool send_startup(int fd, const char *role, const struct settings *settings, bool supervised,
                         bool linked, struct error *err)
{
    AUTO_BUF startup = BUF_INIT(ROLE_STARTUP_MAX_BYTES);
    role_add_startup(&startup, role, settings, supervised, linked);
    return buf_check(&startup, "the settings", err) &&
           frame_write(fd, ROLE_STARTUP, buf_span(&startup), DEADLINE_NEVER, err);
}

static bool spawn(struct child *child, int link_fd, struct error *err)
{
    AUTO_FD theirs = -1;
    if (!io_socketpair(&child->channel, &theirs, err))
        return false;
    AUTO_INVOCATION invocation = invocation_of(child->role);
    const int fds[] = {-1, STDOUT_FILENO,
                       STDERR_FILENO, [ROLE_CHANNEL_FD] = theirs, [ROLE_LINK_FD] = link_fd};
    const struct process_spec spec = {
        .argv = strlist_vector(&invocation.argv),
        .env = strlist_vector(&invocation.env),
        .fds = fds,
        .fd_count = ARRAY_LEN(fds),
    };
    return process_start(&spec, &child->process, err);
}

/* Returns the exit status of a child that has ended or is about to. */
static int await_exit(struct child *child)
{
    struct error err = {0};
    int status = EXIT_ROLE_DIED;
    if (!process_wait(child->process, DEADLINE_NEVER, &status, &err))
        log_error("cannot wait for the %s process: %s", child->role, err.message);
    return status;
}

/* On failure, the one line has been printed. Closes *link_fd. */
static bool start(struct child *child, const struct settings *settings, int *link_fd)
{
    struct error err = {0};
    bool linked = *link_fd >= 0;
    bool spawned = spawn(child, *link_fd, &err);
    fd_close(link_fd);
    AUTO_BUF body = BUF_INIT(0);
    uint32_t type = 0;
    if (spawned && send_startup(child->channel, child->role, settings, true, linked, &err) &&
        frame_read(child->channel, DEADLINE_NEVER, &type, &body, &err))
        return true;
    if (err.kind != ERR_CLOSED || await_exit(child) != ROLE_CANNOT_START)
        log_error("cannot start the %s process: %s", child->role, err.message);
    return false;
}

/* A child that has died meanwhile is noticed next. */
static void let_go(struct child *child)
{
    struct error err = {0};
    if (child->process != NULL &&
        !frame_write(child->channel, ROLE_GO, span_of(""), DEADLINE_NEVER, &err))
        log_warn("cannot reach the %s process: %s", child->role, err.message);
    fd_close(&child->channel);
}

static void signal_child(struct child *child, int signal)
{
    if (child->process != NULL)
        process_signal(child->process, signal);
}

static int exit_fd(const struct child *child)
{
    return child->process == NULL ? -1 : process_fd(child->process);
}

/* True if it ended well. A worker may hear Ctrl-C, and stop, before we do. */
static bool reap(struct child *child)
{
    int status = await_exit(child);
    if (status != 0)
        log_error("the %s process ended with status %d", child->role, status);
    child_release(child);
    return status == 0;
}

/* GitHub never retries, so the front goes on receiving until the worker has drained. */
static int supervise(struct child *worker, struct child *front, int signals)
{
    bool healthy = true;
    while (worker->process != NULL || front->process != NULL) {
        struct pollfd p[] = {
            {.fd = signals, .events = POLLIN},
            {.fd = exit_fd(worker), .events = POLLIN},
            {.fd = exit_fd(front), .events = POLLIN},
        };
        struct signalfd_siginfo info = {0};
        if (poll(p, ARRAY_LEN(p), -1) <= 0 ||
            (p[0].revents != 0 && read(signals, &info, sizeof info) < 0))
            continue;
        if (info.ssi_signo == SIGHUP) {
            signal_child(front, SIGHUP);
            continue;
        }
        if (p[1].revents != 0 && !reap(worker))
            healthy = false;
        if (p[2].revents != 0 && !reap(front))
            healthy = false;
        signal_child(worker->process != NULL ? worker : front, SIGTERM);
    }
    return healthy ? 0 : EXIT_ROLE_DIED;
}

int supervisor_run(const struct settings *settings, const char *front_role)
{
    /* Else a reload during a slow start would end us, and systemd takes that for a clean stop. */
    sigset_t reload;
    sigemptyset(&reload);
    sigaddset(&reload, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &reload, NULL);

    struct error err = {0};
    AUTO_CHILD worker = {.role = ROLE_WORKER, .channel = -1};
    AUTO_CHILD front = {.role = front_role, .channel = -1};
    AUTO_FD worker_link = -1;
    AUTO_FD front_link = -1;
    if (front_role != NULL && !io_socketpair(&worker_link, &front_link, &err))
        return role_cannot_start(&err);

    /* One after the other, so that at most one of them complains. */
    if (front_role != NULL && !start(&front, settings, &front_link))
        return ROLE_CANNOT_START;
    if (!start(&worker, settings, &worker_link))
        return ROLE_CANNOT_START;
    /* The worker has none of a review's code, so it cannot check a review's settings. */
    if (!stages_check_settings(settings, &err))
        return role_cannot_start(&err);

    sigset_t blocked = role_block_signals();
    AUTO_FD signals = signalfd(-1, &blocked, SFD_CLOEXEC);
    if (signals < 0) {
        error_record_errno(&err, "cannot watch for signals");
        return role_cannot_start(&err);
    }
    if (!settings_start_logging(settings, "serve", &err))
        return role_cannot_start(&err);
    let_go(&worker);
    let_go(&front);
    return supervise(&worker, &front, signals);
}

static bool become_web(const struct settings *settings, struct error *err)
{
    AUTO_FD startup = memfd_create("startup", 0);
    if (startup < 0)
        return error_errno(err, "cannot pass on the settings");
    if (!send_startup(startup, ROLE_WEB, settings, false, false, err))
        return false;
    if (lseek(startup, 0, SEEK_SET) < 0 || dup2(startup, ROLE_CHANNEL_FD) < 0)
        return error_errno(err, "cannot pass on the settings");

    AUTO_INVOCATION invocation = invocation_of(ROLE_WEB);
    closefrom(ROLE_CHANNEL_FD + 1);
    role_block_signals();
    execve(PROCESS_SELF, invocation.argv.items, invocation.env.items);
    return error_errno(err, "cannot start the web process");
}

int supervisor_become_web(const struct settings *settings)
{
    struct error err = {0};
    become_web(settings, &err);
    return role_cannot_start(&err);
}
