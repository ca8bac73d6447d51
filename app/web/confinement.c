#include "app/web/confinement.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

/* Nothing that makes or connects a socket may be added: its listener and its clients' sockets
 * are in the host's network. */
static const struct confine_rule rules[] = {
    {.calls = "accept4 shutdown"},
    {.calls = "epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait pipe2"},
    {"setsockopt", {CONFINE_INT_IS(1, IPPROTO_TCP), CONFINE_INT_IS(2, TCP_NODELAY)}},
    /* Long enough for AF_UNSPEC, which disconnects, and too short for any address. */
    {"connect", {CONFINE_INT_IS(2, sizeof(sa_family_t))}},
    {"ioctl", {CONFINE_INT_IS(1, FIONREAD)}},
    {"fcntl", {CONFINE_INT_IS(1, F_SETFD)}},
    {"fcntl", {CONFINE_INT_IS(1, F_DUPFD_CLOEXEC)}},
    /* On a terminal, O_ASYNC would signal other processes. */
    {"fcntl", {CONFINE_INT_IS(1, F_SETFL), {2, O_ASYNC, 0}}},
    {"prlimit64", {CONFINE_INT_IS(0, 0), CONFINE_INT_IS(1, RLIMIT_NOFILE)}},
    {0},
};

const struct confine_filter web_filter = {.threads = true, .rules = rules};
