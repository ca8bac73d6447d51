#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

#define STDERR_KEPT 600

/* The child's descriptors, and then the pipe for its refusal. */
enum { REPORT = PROCESS_MAX_FDS, COPIES };

struct process {
    int pidfd;
    bool reaped;
    int status;
};

/* What a child tells its parent if it gets no further. */
struct refusal {
    const char *step; /* a literal, or NULL for the program itself */
    int number;
};

/* Above the child's own descriptors, so that no dup2() overwrites one that a later one needs. */
static bool copy_fds(const struct process_spec *spec, int report, int copies[static COPIES],
                     struct error *err)
{
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return error_errno(err, "cannot open /dev/null");
    copies[REPORT] = fcntl(report, F_DUPFD_CLOEXEC, PROCESS_MAX_FDS);
    bool ok = copies[REPORT] >= 0;
    for (size_t i = 0; ok && i < MAX_OF(spec->fd_count, 3); i++) {
        int fd = i < spec->fd_count && spec->fds[i] >= 0 ? spec->fds[i] : null;
        ok = (copies[i] = fcntl(fd, F_DUPFD_CLOEXEC, PROCESS_MAX_FDS)) >= 0;
    }
    return ok || error_errno(err, "cannot start %s", spec->argv[0]);
}

/* execve() leaves its vectors alone, but its prototype predates const. */
static char *const *as_vector(const char *const *strings)
{
    static const char *const empty[] = {NULL};
    union {
        const char *const *in;
        char *const *out;
    } vector = {strings == NULL ? empty : strings};
    return vector.out;
}

/* Runs in the child of a threaded program, so it takes no lock and allocates nothing.
 * Returns only if it fails, with the step. */
static const char *become_program(const struct process_spec *spec, const int copies[static COPIES])
{
    int count = (int)MAX_OF(spec->fd_count, 3);
    for (int i = 0; i < count; i++) {
        if (dup2(copies[i], i) < 0)
            return "dup2";
    }
    if (close_range((unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        return "close_range";
    if (spec->directory != NULL && chdir(spec->directory) < 0)
        return "chdir";
    const char *step = spec->prepare == NULL ? NULL : spec->prepare(spec->context);
    if (step != NULL)
        return step;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve(spec->argv[0], as_vector(spec->argv), as_vector(spec->env));
    return NULL;
}

/* Not posix_spawn(), which can set neither limits nor ids. No handler of ours runs in the child. */
static pid_t fork_program(const struct process_spec *spec, const int copies[static COPIES])
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        struct refusal refusal = {.step = become_program(spec, copies)};
        refusal.number = errno;
        _exit(write(copies[REPORT], &refusal, sizeof refusal) < 0 ? 126 : 127);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static bool spawn(const struct process_spec *spec, int report, pid_t *pid, struct error *err)
{
    int copies[COPIES];
    memset(copies, -1, sizeof copies);
    bool ok =
        copy_fds(spec, report, copies, err) && ((*pid = fork_program(spec, copies)) > 0 ||
                                                error_errno(err, "cannot start %s", spec->argv[0]));
    for (size_t i = 0; i < ARRAY_LEN(copies); i++)
        fd_close(&copies[i]);
    return ok;
}

/* The pipe closes as the program starts. */
static bool await_start(const struct process_spec *spec, int report, struct error *err)
{
    struct refusal refusal;
    if (TEMP_FAILURE_RETRY(read(report, &refusal, sizeof refusal)) != sizeof refusal)
        return true;
    errno = refusal.number;
    return refusal.step == NULL
               ? error_errno(err, "cannot start %s", spec->argv[0])
               : error_errno(err, "cannot start %s: %s", spec->argv[0], refusal.step);
}

bool process_start(const struct process_spec *spec, struct process **out, struct error *err)
{
    if (spec->argv[0][0] != '/' || spec->fd_count > PROCESS_MAX_FDS)
        return error_set(err, ERR_INVALID, "cannot start %s: relative path or too many descriptors",
                         spec->argv[0]);
    AUTO_FD report = -1;
    AUTO_FD its_report = -1;
    pid_t pid = 0;
    if (!io_pipe(&report, &its_report, err) || !spawn(spec, its_report, &pid, err))
        return false;
    fd_close(&its_report);

    /* Not reaped yet, so the id cannot have been reused. */
    AUTO_FD pidfd = pidfd_open(pid, 0);
    if (!(pidfd >= 0 || error_errno(err, "cannot watch %s", spec->argv[0])) ||
        !await_start(spec, report, err)) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return false;
    }
    *out = xcalloc(1, sizeof **out);
    **out = (struct process){.pidfd = TAKE_FD(pidfd)};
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
