#include "guest/results/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "guest/results/echo.h"

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127

struct output_pump {
    int pipe;
    struct spool *spool;
    struct echo echo;
};

static int cannot_run(const char *program)
{
    int status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    fprintf(stderr, "glovebox: cannot run %s: %s\n", program, strerror(errno));
    return status;
}

/* In a session of its own, a script's `kill 0` does not reach this program. */
static _Noreturn void become(char **argv, int output, const sigset_t *mask)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
    setsid();
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(argv[0], argv);
    _exit(cannot_run(argv[0]));
}

/* The command goes on even if nobody reads its output. */
static void show(struct output_pump *pump)
{
    struct error err = {0};
    struct buf *shown = &pump->echo.shown;
    if (shown->len > 0 && !io_write_all(STDOUT_FILENO, buf_span(shown), DEADLINE_NEVER, &err))
        buf_release(shown);
    buf_truncate(shown, 0);
}

static size_t pump_some(struct output_pump *pump)
{
    char chunk[ECHO_MAX_ADD];
    ssize_t got = read(pump->pipe, chunk, sizeof chunk);
    if (got <= 0) {
        fd_close(&pump->pipe);
        return 0;
    }
    spool_add(pump->spool, span_bytes(chunk, (size_t)got));
    echo_add(&pump->echo, span_bytes(chunk, (size_t)got));
    show(pump);
    return (size_t)got;
}

/* Takes only what is there now, as a background process may never stop writing. */
static void drain(struct output_pump *pump)
{
    int queued = 0;
    ioctl(pump->pipe, FIONREAD, &queued);
    while (queued > 0 && pump->pipe >= 0)
        queued -= (int)pump_some(pump);
    echo_finish(&pump->echo);
    show(pump);
}

static int follow(pid_t child, int signals, struct output_pump *pump, struct folder_watch *watch)
{
    for (;;) {
        struct pollfd fds[] = {{.fd = watch->fd, .events = POLLIN},
                               {.fd = pump->pipe, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
        poll(fds, ARRAY_LEN(fds), deadline_left_ms(pump->echo.due));
        if (deadline_passed(pump->echo.due)) {
            echo_flush(&pump->echo);
            show(pump);
        }
        if (fds[0].revents != 0)
            watch_read(watch);
        if (fds[1].revents != 0)
            pump_some(pump);

        struct signalfd_siginfo info;
        int status = 0;
        if (fds[2].revents != 0 && read(signals, &info, sizeof info) > 0 &&
            waitpid(child, &status, WNOHANG) == child)
            return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
}

int command_run(char **argv, struct spool *output, struct folder_watch *watch)
{
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    AUTO_FD signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    signal(SIGCHLD, SIG_DFL);

    int ends[2];
    if (signals < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return cannot_run(argv[0]);
    pid_t child = fork();
    if (child < 0)
        return cannot_run(argv[0]);
    if (child == 0)
        become(argv, ends[1], &before);
    close(ends[1]);

    struct output_pump pump = {.pipe = ends[0], .spool = output};
    echo_init(&pump.echo);
    int status = follow(child, signals, &pump, watch);
    drain(&pump);
    echo_release(&pump.echo);
    return status;
}
