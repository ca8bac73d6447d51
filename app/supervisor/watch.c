#include "app/supervisor/watch.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/supervisor/role.h"
#include "base/frame.h"
#include "base/log.h"

#define EXIT_ROLE_DIED 1
#define MAX_CHILDREN ((size_t)3)

struct watched {
    const char *role;
    int pidfd; /* -1 once it has ended */
    int channel;
};

static bool parse_children(char **arguments, size_t count, struct watched *children,
                           struct error *err)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++)
        children[i] = (struct watched){.role = "", .pidfd = -1};
    bool ok = count > 0 && count % 3 == 0 && count <= 3 * MAX_CHILDREN;
    for (size_t i = 0; ok && i < count; i += 3) {
        uint64_t pidfd = 0, channel = 0;
        ok = span_to_number(span_of(arguments[i + 1]), INT_MAX, &pidfd) &&
             span_to_number(span_of(arguments[i + 2]), INT_MAX, &channel);
        children[i / 3] = (struct watched){arguments[i], (int)pidfd, (int)channel};
    }
    return ok || error_set(err, ERR_INVALID, ROLE_NOT_BY_HAND);
}

/* A child that has died meanwhile is noticed next. */
static void let_go(struct watched *child)
{
    struct error err = {0};
    if (child->channel == 0)
        return;
    if (!frame_write(child->channel, ROLE_GO, span_of(""), DEADLINE_NEVER, &err))
        log_warn("cannot reach the %s process: %s", child->role, err.message);
    fd_close(&child->channel);
}

/* True if it ended well. A worker may hear Ctrl-C, and stop, before we do. */
static bool reap(struct watched *child)
{
    siginfo_t info = {0};
    int status = EXIT_ROLE_DIED;
    if (waitid(P_PIDFD, (id_t)child->pidfd, &info, WEXITED) == 0)
        status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    if (status != 0)
        log_error("the %s process ended with status %d", child->role, status);
    fd_close(&child->pidfd);
    return status == 0;
}

static struct watched *first_running(struct watched *children)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        if (children[i].pidfd >= 0)
            return &children[i];
    }
    return NULL;
}

static void reload(const struct watched *children)
{
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        bool listens =
            strcmp(children[i].role, ROLE_WEB) == 0 || strcmp(children[i].role, ROLE_STATUS) == 0;
        if (listens && children[i].pidfd >= 0)
            pidfd_send_signal(children[i].pidfd, SIGHUP, NULL, 0);
    }
}

/* GitHub never retries, so the front goes on receiving until the worker has drained. */
static int supervise(struct watched *children, int signals)
{
    bool healthy = true;
    while (first_running(children) != NULL) {
        struct pollfd p[MAX_CHILDREN + 1] = {[MAX_CHILDREN] = {.fd = signals, .events = POLLIN}};
        for (size_t i = 0; i < MAX_CHILDREN; i++)
            p[i] = (struct pollfd){.fd = children[i].pidfd, .events = POLLIN};
        struct signalfd_siginfo info = {0};
        if (poll(p, ARRAY_LEN(p), -1) <= 0 ||
            (p[MAX_CHILDREN].revents != 0 && read(signals, &info, sizeof info) < 0))
            continue;
        if (info.ssi_signo == SIGHUP) {
            reload(children);
            continue;
        }
        for (size_t i = 0; i < MAX_CHILDREN; i++) {
            if (p[i].revents != 0 && !reap(&children[i]))
                healthy = false;
        }
        const struct watched *next = first_running(children);
        if (next != NULL)
            pidfd_send_signal(next->pidfd, SIGTERM, NULL, 0);
    }
    return healthy ? 0 : EXIT_ROLE_DIED;
}

int watch_main(const struct settings *settings, char **arguments, size_t count)
{
    /* Else ps would show "exe". */
    prctl(PR_SET_NAME, "glovebox");
    struct error err = {0};
    struct watched children[MAX_CHILDREN];
    if (!parse_children(arguments, count, children, &err))
        return role_cannot_start(&err);
    sigset_t blocked = role_block_signals();
    AUTO_FD signals = signalfd(-1, &blocked, SFD_CLOEXEC);
    if (signals < 0) {
        error_record_errno(&err, "cannot watch for signals");
        return role_cannot_start(&err);
    }
    if (!settings_start_logging(settings, "serve", &err))
        return role_cannot_start(&err);
    for (size_t i = 0; i < MAX_CHILDREN; i++)
        let_go(&children[i]);
    return supervise(children, signals);
}
