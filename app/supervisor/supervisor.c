#include "app/supervisor/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/review/stages.h"
#include "app/supervisor/role.h"
#include "app/supervisor/watch.h"
#include "base/frame.h"
#include "base/log.h"
#include "base/process.h"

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

static bool spawn(struct child *child, int link_fd, int signer_fd, struct error *err)
{
    AUTO_FD theirs = -1;
    if (!io_socketpair(&child->channel, &theirs, err))
        return false;
    AUTO_INVOCATION invocation = invocation_of(child->role);
    const int fds[] = {-1,
                       STDOUT_FILENO,
                       STDERR_FILENO,
                       [ROLE_CHANNEL_FD] = theirs,
                       [ROLE_LINK_FD] = link_fd,
                       [ROLE_SIGNER_FD] = signer_fd};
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
    int status = -1;
    if (!process_wait(child->process, DEADLINE_NEVER, &status, &err))
        log_error("cannot wait for the %s process: %s", child->role, err.message);
    return status;
}

/* On failure, the one line has been printed. Closes *link_fd and *signer_fd. */
static bool start(struct child *child, const struct settings *settings, int *link_fd,
                  int *signer_fd)
{
    struct error err = {0};
    bool linked = *link_fd >= 0;
    bool spawned = spawn(child, *link_fd, *signer_fd, &err);
    fd_close(signer_fd);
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

static void hand_over(const struct child *child, struct strlist *argv)
{
    if (child->process == NULL)
        return;
    fcntl(process_fd(child->process), F_SETFD, 0);
    strlist_add(argv, child->role);
    strlist_addf(argv, "%d", process_fd(child->process));
    if (child->channel >= 0)
        fcntl(child->channel, F_SETFD, 0);
    strlist_addf(argv, "%d", MAX_OF(child->channel, 0));
}

/* This process has read every secret, and no wiping would find each copy. Executing the
 * program again leaves none in its memory or its environment. */
static int become_watcher(const struct settings *settings, const struct child *worker,
                          const struct child *front, const struct child *signer)
{
    AUTO_INVOCATION invocation = {0};
    strlist_add_all(&invocation.argv, program_invocation_name, ROLE_COMMAND, WATCH_ROLE, NULL);
    hand_over(worker, &invocation.argv);
    hand_over(front, &invocation.argv);
    hand_over(signer, &invocation.argv);
    strlist_addf(&invocation.env, SETTINGS_PREFIX "LOG_LEVEL=%s",
                 settings_get(settings, "LOG_LEVEL"));
    role_block_signals();
    execve(PROCESS_SELF, invocation.argv.items, invocation.env.items);
    struct error err = {0};
    error_record_errno(&err, "cannot start the supervisor anew");
    return role_cannot_start(&err);
}

int supervisor_run(const struct settings *settings, const char *front_role)
{
    /* Else a reload during a slow start would end us, and systemd takes that for a clean stop. */
    sigset_t reload;
    sigemptyset(&reload);
    sigaddset(&reload, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &reload, NULL);

    struct error err = {0};
    AUTO_FD worker_link = -1;
    AUTO_FD front_link = -1;
    AUTO_FD worker_signing = -1;
    AUTO_FD signer_signing = -1;
    AUTO_CHILD signer = {.role = ROLE_SIGNER, .channel = -1};
    AUTO_CHILD worker = {.role = ROLE_WORKER, .channel = -1};
    AUTO_CHILD front = {.role = front_role, .channel = -1};
    if (front_role != NULL && !io_socketpair(&worker_link, &front_link, &err))
        return role_cannot_start(&err);
    if (!io_socketpair(&worker_signing, &signer_signing, &err))
        return role_cannot_start(&err);

    /* One after the other, so that at most one of them complains. */
    int none = -1;
    if (front_role != NULL && !start(&front, settings, &front_link, &none))
        return ROLE_CANNOT_START;
    if (!start(&signer, settings, &none, &signer_signing))
        return ROLE_CANNOT_START;
    fd_close(&signer.channel);
    if (!start(&worker, settings, &worker_link, &worker_signing))
        return ROLE_CANNOT_START;
    /* The worker has none of a review's code, so it cannot check a review's settings. */
    if (!stages_check_settings(settings, &err))
        return role_cannot_start(&err);
    return become_watcher(settings, &worker, &front, &signer);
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

    /* Whatever standard input is, the confined process has no business with it. */
    if (freopen("/dev/null", "r", stdin) == NULL)
        return error_errno(err, "cannot close standard input");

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
