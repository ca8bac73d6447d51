/* agent.h: the parts of the guest's first process.
 *
 * The host trusts nothing here; the agent's care only keeps results true and the
 * VM usable. When it cannot go on it exits, the kernel panics, and the host shows
 * its last words. It has one thread, so it may fork freely. */
#pragma once

#include <sys/types.h>

#include "base/fs.h"
#include "sandbox/wire/wire.h"

#define RUNNER_ID 1000
#define PROXY_ID 999

/* Only root may write there. */
#define RUN_FOLDER "/run/glovebox"

struct guest_agent {
    int calls;          /* the connection to the host */
    int children;       /* a signalfd for SIGCHLD */
    int strays;         /* an epoll set of the pipes that finished commands left open */
    struct strlist env; /* every command's defaults */
};

/* main.c */
_Noreturn PRINTF(1, 2) void die(const char *fmt, ...);

/* Dies, with errno, if a system call gave a negative result. Else returns that. */
int must(long result, const char *what);

/* boot.c: from the initramfs to a running system. */
void boot_system(void);
void boot_read_env(struct strlist *env);
void boot_write(const char *path, const char *text);

/* port.c: one of the two byte streams to the host, on either transport. */
struct port {
    int fd;
    bool is_vsock;
};

struct port port_open(unsigned serial_port, unsigned vsock_port);

/* The next connection, which is non-blocking. There is one after each snapshot. */
int port_accept(struct port port);

/* relay.c: carries the proxy's connections, in a process of its own. */
void relay_start(void);

/* Runs the proxy's program, and waits until it is ready. */
void relay_start_proxy(int program);

/* group.c: the cgroup in which the next command runs. */
void group_init(void);

/* fork(), with the child inside. */
pid_t group_fork(void);
void group_kill(void);
bool group_is_empty(void);

/* Leaves the group to whatever still runs in it. */
void group_finish(void);

/* How many processes the kernel has killed for lack of memory, in all commands. */
uint64_t group_oom_kills(void);

/* strays.c: what commands leave running must neither block nor die on its output. */
void strays_adopt(const struct guest_agent *agent, int pipe);
void strays_drain(const struct guest_agent *agent);

/* Reaps every child that has ended. True if `wanted` was one, and sets its status. */
bool strays_reap(const struct guest_agent *agent, pid_t wanted, int *status);

/* launch.c */
struct launch {
    const char *directory;
    char **argv;
    char **env;
    int stdio[3];
};

#define LAUNCH_FAILED 127

/* Writes one short line, with errno. */
void launch_complain(int fd, const char *action, const char *name);

/* Turns a new child of the agent into the command, or exits with LAUNCH_FAILED. */
_Noreturn void launch_command(const struct guest_agent *agent, const struct launch *launch);

/* run.c and files.c: the calls. False means that the connection has failed. */
MUST_USE bool call_run(struct guest_agent *agent, struct buf *request, struct error *err);
MUST_USE bool call_read(struct guest_agent *agent, struct span request, struct error *err);
MUST_USE bool call_write(struct guest_agent *agent, struct span request, struct error *err);

/* main.c: sends WIRE_DONE if `error_number` is 0, else WIRE_FAILED. */
MUST_USE bool call_answer(struct guest_agent *agent, int error_number, struct error *err);
