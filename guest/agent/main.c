/* main.c: boots the guest, then answers the host's calls. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "guest/agent/agent.h"

void die(const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    fputs(WIRE_LAST_WORDS, stderr);
    vfprintf(stderr, fmt, ap);
    fputc('\n', stderr);
    va_end(ap);
    tcdrain(STDERR_FILENO);
    _exit(1);
}

int must(long result, const char *what)
{
    if (result < 0)
        die("%s: %s", what, strerror(errno));
    return (int)result;
}

bool call_answer(struct guest_agent *agent, int error_number, struct error *err)
{
    uint32_t number = htobe32((uint32_t)error_number);
    if (error_number == 0)
        return wire_send(agent->calls, WIRE_DONE, span_of(""), DEADLINE_NEVER, err);
    return wire_send(agent->calls, WIRE_FAILED, span_bytes(&number, sizeof number), DEADLINE_NEVER,
                     err);
}

/* A restored guest has its snapshot's clock, and the random state of its siblings. */
static void wake(int random, struct span request)
{
    uint64_t now_ms = 0;
    if (!span_take_be64(&request, &now_ms) || request.len != WIRE_SEED_BYTES)
        die("a malformed call");
    struct timespec now = {(time_t)(now_ms / 1000), (long)(now_ms % 1000 * 1000000)};
    must(clock_settime(CLOCK_REALTIME, &now), "setting the clock");

    /* The layout of struct rand_pool_info, with room for the bytes. */
    struct {
        int bits;
        int len;
        char bytes[WIRE_SEED_BYTES];
    } seed = {WIRE_SEED_BYTES * 8, WIRE_SEED_BYTES, {0}};
    memcpy(seed.bytes, request.data, sizeof seed.bytes);
    must(ioctl(random, RNDADDENTROPY, &seed), "adding entropy");
    must(ioctl(random, RNDRESEEDCRNG), "reseeding");
}

static bool next_call(struct guest_agent *agent, uint32_t *type, struct buf *request,
                      struct error *err)
{
    struct pollfd fds[] = {{.fd = agent->calls, .events = POLLIN},
                           {.fd = agent->children, .events = POLLIN},
                           {.fd = agent->strays, .events = POLLIN}};
    while (fds[0].revents == 0) {
        int status = 0;
        poll(fds, ARRAY_LEN(fds), -1);
        if (fds[1].revents != 0)
            strays_reap(agent, 0, &status);
        if (fds[2].revents != 0)
            strays_drain(agent);
    }
    return frame_read(agent->calls, DEADLINE_NEVER, type, request, err);
}

/* Serves one connection, up to a snapshot. */
static bool serve(struct guest_agent *agent, int random, int *proxy, struct error *err)
{
    AUTO_BUF request = BUF_INIT(WIRE_REQUEST_MAX);
    bool ok = true;
    for (uint32_t type = 0; ok && next_call(agent, &type, &request, err);) {
        if (type == WIRE_WAKE) {
            wake(random, buf_span(&request));

            /* It makes a key and a certificate, so it had to wait for the first call. */
            if (*proxy >= 0)
                relay_start_proxy(*proxy);
            fd_close(proxy);
            ok = call_answer(agent, 0, err);
        } else if (type == WIRE_SLEEP) {
            /* Else every child would write the same dirty pages to its own disk. */
            sync();
            return call_answer(agent, 0, err);
        } else if (type == WIRE_RUN) {
            ok = call_run(agent, &request, err);
        } else if (type == WIRE_READ) {
            ok = call_read(agent, buf_span(&request), err);
        } else if (type == WIRE_WRITE) {
            ok = call_write(agent, buf_span(&request), err);
        }
    }
    return false;
}

static int watch_children(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    must(sigprocmask(SIG_BLOCK, &signals, NULL), "sigprocmask");
    return must(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
}

int main(void)
{
    if (getpid() != 1)
        die("this program is the first process of a guest");
    signal(SIGPIPE, SIG_IGN);
    int proxy = must(open("/proxy", O_RDONLY | O_CLOEXEC), "/proxy");
    boot_system();
    group_init();
    relay_start();

    int random = must(open("/dev/urandom", O_WRONLY | O_CLOEXEC), "/dev/urandom");
    struct guest_agent agent = {.children = watch_children(),
                                .strays = must(epoll_create1(EPOLL_CLOEXEC), "epoll")};
    boot_read_env(&agent.env);
    struct port port = port_open(WIRE_CALLS_SERIAL_PORT, WIRE_CALLS_VSOCK_PORT);
    for (;;) {
        struct error err = {0};
        agent.calls = port_accept(port);

        /* A serial port has no new connection that could start in step. */
        if (!serve(&agent, random, &proxy, &err) && !port.is_vsock)
            die("the connection to the host failed: %s", err.message);
        close(agent.calls);
    }
}
