#include <errno.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/agent/agent.h"

void strays_adopt(const struct guest_agent *agent, int pipe)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = pipe};
    if (epoll_ctl(agent->strays, EPOLL_CTL_ADD, pipe, &event) < 0)
        close(pipe);
}

void strays_drain(const struct guest_agent *agent)
{
    static char discarded[WIRE_CHUNK];
    struct epoll_event event;
    if (epoll_wait(agent->strays, &event, 1, 0) == 1 &&
        read(event.data.fd, discarded, sizeof discarded) == 0) {
        epoll_ctl(agent->strays, EPOLL_CTL_DEL, event.data.fd, NULL);
        close(event.data.fd);
    }
}

bool strays_reap(const struct guest_agent *agent, pid_t wanted, int *status)
{
    struct signalfd_siginfo info;
    if (read(agent->children, &info, sizeof info) < 0 && errno != EAGAIN)
        must(-1, "signalfd");
    bool found = false;
    int ended = 0;
    for (pid_t pid; (pid = waitpid(-1, &ended, WNOHANG)) > 0;) {
        if (pid == wanted) {
            *status = ended;
            found = true;
        }
    }
    return found;
}
