#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "guest/agent/agent.h"
#include "sandbox/wire/mux.h"

#define SOCKET_PATH RUN_FOLDER "/gateway.sock"

static void avoid_oom_killer(void)
{
    boot_write("/proc/self/oom_score_adj", "-1000");
}

static int listen_for_proxy(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = SOCKET_PATH};
    int fd = must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket");
    must(bind(fd, (struct sockaddr *)&address, sizeof address), SOCKET_PATH);
    must(chown(SOCKET_PATH, PROXY_ID, PROXY_ID), SOCKET_PATH);
    must(chmod(SOCKET_PATH, 0600), SOCKET_PATH);
    must(listen(fd, SOMAXCONN), SOCKET_PATH);
    return fd;
}

/* Serves one connection to the host, up to a snapshot. */
static bool carry(int wire, int listener, struct error *err)
{
    AUTO(mux) mux = mux_new_guest(wire);
    while (!mux_has_stopped(mux)) {
        struct pollfd fds[MUX_POLL_FDS + 1];
        struct pollfd *newcomer = &fds[MUX_POLL_FDS];
        mux_watch(mux, fds);
        *newcomer = (struct pollfd){.fd = mux_can_open(mux) ? listener : -1, .events = POLLIN};
        poll(fds, ARRAY_LEN(fds), -1);
        int fd = newcomer->revents == 0 ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            mux_open(mux, fd);
        if (!mux_step(mux, fds, err))
            return false;
    }
    return true;
}

void relay_start(void)
{
    AUTO_FD listener = listen_for_proxy();
    if (must(fork(), "fork") > 0)
        return;
    avoid_oom_killer();
    struct port port = port_open(WIRE_STREAMS_SERIAL_PORT, WIRE_STREAMS_VSOCK_PORT);
    for (;;) {
        struct error err = {0};
        AUTO_FD wire = port_accept(port);
        if (!carry(wire, listener, &err) && !port.is_vsock)
            die("the gateway's connection to the host failed: %s", err.message);
    }
}

static _Noreturn void become_proxy(int program, int ready)
{
    char name[] = "glovebox-proxy";
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    avoid_oom_killer();
    must(chdir("/"), "chdir");
    must(dup2(ready, STDOUT_FILENO), "dup2");
    fexecve(program, (char *[]){name, NULL}, (char *[]){NULL});
    die("cannot start the proxy");
}

void relay_start_proxy(int program)
{
    int ready[2];
    must(pipe2(ready, O_CLOEXEC), "pipe");
    pid_t pid = must(fork(), "fork");
    if (pid == 0)
        become_proxy(program, ready[1]);
    close(ready[1]);
    for (char byte; read(ready[0], &byte, 1) > 0;)
        continue;
    close(ready[0]);

    /* An exit closes the pipe too, some time before it can be waited for. */
    AUTO_FREE char *program_link = xasprintf("/proc/%d/exe", pid);
    if (access(program_link, F_OK) < 0)
        die("the proxy did not start");
}
