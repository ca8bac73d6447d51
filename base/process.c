#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

#define STDERR_KEPT 600

struct process {
    int pidfd;
    bool reaped;
    int status;
};

/* Goes by way of copies above the target range, so that no dup2() overwrites a
 * descriptor that a later one needs. The caller closes the copies. */
static int arrange_fds(posix_spawn_file_actions_t *actions, const struct process_spec *spec,
                       int copies[static PROCESS_MAX_FDS])
{
    int count = (int)MAX_OF(spec->fd_count, 3);
    for (int i = 0; i < count; i++) {
        int failure = 0;
        if ((size_t)i >= spec->fd_count || spec->fds[i] < 0)
            failure = posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
        else if ((copies[i] = fcntl(spec->fds[i], F_DUPFD_CLOEXEC, PROCESS_MAX_FDS)) < 0)
            failure = errno;
        else
            failure = posix_spawn_file_actions_adddup2(actions, copies[i], i);
        if (failure != 0)
            return failure;
    }
    return posix_spawn_file_actions_addclosefrom_np(actions, count);
}

/* posix_spawn() leaves its vectors alone, but its prototype predates const. */
static char *const *as_vector(const char *const *strings)
{
    static const char *const empty[] = {NULL};
    union {
        const char *const *in;
        char *const *out;
    } vector = {strings == NULL ? empty : strings};
    return vector.out;
}

/* Returns 0 or an error number. */
static int spawn(const struct process_spec *spec, pid_t *pid)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int copies[PROCESS_MAX_FDS];
    memset(copies, -1, sizeof copies);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = arrange_fds(&actions, spec, copies);
    if (failure == 0 && spec->directory != NULL)
        failure = posix_spawn_file_actions_addchdir_np(&actions, spec->directory);
    if (failure == 0)
        failure = posix_spawn(pid, spec->argv[0], &actions, &attributes, as_vector(spec->argv),
                              as_vector(spec->env));

    for (size_t i = 0; i < ARRAY_LEN(copies); i++)
        fd_close(&copies[i]);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool process_start(const struct process_spec *spec, struct process **out, struct error *err)
{
    if (spec->argv[0][0] != '/' || spec->fd_count > PROCESS_MAX_FDS)
        return error_set(err, ERR_INVALID, "cannot start %s: relative path or too many descriptors",
                         spec->argv[0]);
    pid_t pid = 0;
    errno = spawn(spec, &pid);
    if (errno != 0)
        return error_errno(err, "cannot start %s", spec->argv[0]);

    /* Not reaped yet, so the id cannot have been reused. */
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0) {
        error_errno(err, "cannot watch %s", spec->argv[0]);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return false;
    }
    *out = xcalloc(1, sizeof **out);
    **out = (struct process){.pidfd = pidfd};
    return true;
}

static void reap(struct process *p)
{
    siginfo_t info = {0};
    while (waitid(P_PIDFD, (id_t)p->pidfd, &info, WEXITED) < 0 && errno == EINTR)
        continue;
    p->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    p->reaped = true;
}

void process_free(struct process *p)
{
    if (p == NULL)
        return;
    if (!p->reaped) {
        process_signal(p, SIGKILL);
        reap(p);
    }
    close(p->pidfd);
    free(p);
}

int process_fd(const struct process *p)
{
    return p->pidfd;
}

void process_signal(struct process *p, int signal)
{
    pidfd_send_signal(p->pidfd, signal, NULL, 0);
}

bool process_wait(struct process *p, struct deadline by, int *status, struct error *err)
{
    if (!p->reaped) {
        if (!io_wait(p->pidfd, POLLIN, by, err))
            return false;
        reap(p);
    }
    *status = p->status;
    return true;
}

/* Reads standard output and standard error together, to their ends. */
static bool collect(int stdout_fd, int stderr_fd, struct deadline by, struct buf *output,
                    struct buf *complaint, struct error *err)
{
    struct pollfd p[2] = {{.fd = stdout_fd, .events = POLLIN}, {.fd = stderr_fd, .events = POLLIN}};
    while (p[0].fd >= 0 || p[1].fd >= 0) {
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "timed out");
        if (poll(p, 2, deadline_left_ms(by)) <= 0)
            continue;
        size_t which = p[0].revents != 0 ? 0 : 1;
        char chunk[16 * KIB];
        size_t got = 0;
        if (!io_read_some(p[which].fd, chunk, sizeof chunk, by, &got, err))
            return false;
        if (got == 0) {
            p[which].fd = -1;
        } else if (which == 1) {
            buf_add(complaint, span_tail(span_bytes(chunk, got), STDERR_KEPT));
            buf_consume(complaint, complaint->len - MIN_OF(complaint->len, STDERR_KEPT));
        } else if (output != NULL) {
            buf_add(output, span_bytes(chunk, got));
            if (!buf_check(output, "its output", err))
                return false;
        }
    }
    return true;
}

bool process_run(const struct process_spec *spec, struct deadline by, struct buf *output,
                 struct error *err)
{
    AUTO_FD out_read = -1;
    AUTO_FD out_write = -1;
    AUTO_FD err_read = -1;
    AUTO_FD err_write = -1;
    if (!io_pipe(&out_read, &out_write, err) || !io_pipe(&err_read, &err_write, err))
        return false;

    const int fds[] = {-1, out_write, err_write};
    struct process_spec piped = *spec;
    piped.fds = fds;
    piped.fd_count = ARRAY_LEN(fds);
    AUTO(process) p = NULL;
    if (!process_start(&piped, &p, err))
        return false;
    fd_close(&out_write);
    fd_close(&err_write);

    AUTO_BUF complaint = BUF_INIT((size_t)2 * STDERR_KEPT);
    int status = 0;
    if (!collect(out_read, err_read, by, output, &complaint, err) ||
        !process_wait(p, by, &status, err))
        return error_wrap(err, "%s", spec->argv[0]);
    if (status != 0)
        return error_set(err, ERR_SYSTEM, "%s exited with status %d: %.*s", spec->argv[0], status,
                         SPAN_ARG(span_trim(buf_span(&complaint))));
    return true;
}
