/* saboteur.c: stands in for code that has become root in a guest. It is started
 * in place of the proxy, keeps root, and does what is written to a FIFO. */
#include <endian.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/wire/mux.h"
#include "sandbox/wire/wire.h"

#define ORDERS "/run/orders"

static int first_child_of_agent(void)
{
    char text[64] = "";
    int fd = open("/proc/1/task/1/children", O_RDONLY);
    return read(fd, text, sizeof text - 1) > 0 ? (int)strtol(text, NULL, 10) : -1;
}

/* Stops the process, and takes its newest connection to the host. */
static int take_connection(int pid)
{
    int process = pidfd_open(pid, 0);
    ptrace(PTRACE_ATTACH, pid, NULL, NULL);
    for (int number = 32; number > 2; number--) {
        int fd = pidfd_getfd(process, number, 0);
        struct stat st = {0};
        struct sockaddr peer = {0};
        socklen_t size = sizeof peer;
        bool is_port =
            fstat(fd, &st) == 0 && S_ISCHR(st.st_mode) && (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0;
        if (is_port || (getpeername(fd, &peer, &size) == 0 && peer.sa_family == AF_VSOCK))
            return fd;
    }
    return -1;
}

static void put(int fd, const void *bytes, size_t len)
{
    while (write(fd, bytes, len) < 0)
        usleep(10000);
}

static void put_header(int fd, uint32_t type, uint32_t len)
{
    uint32_t header[] = {htobe32(type), htobe32(len)};
    put(fd, header, sizeof header);
}

static void panic(void)
{
    put(open("/proc/sysrq-trigger", O_WRONLY), "c", 1);
}

static void freeze(void)
{
    take_connection(1);
}

static void garbage(void)
{
    put_header(take_connection(1), 0xbad, 0);
}

static void huge(void)
{
    put_header(take_connection(1), WIRE_STDOUT, UINT32_MAX);
}

static void drip(void)
{
    int fd = take_connection(1);
    for (put_header(fd, WIRE_STDOUT, WIRE_CHUNK);; sleep(1))
        put(fd, "x", 1);
}

/* Claims for ever that the command still runs. */
static void stall(void)
{
    for (int fd = take_connection(1);; sleep(1))
        put_header(fd, WIRE_ALIVE, 0);
}

static void streams(void)
{
    put_header(take_connection(first_child_of_agent()), MUX_DATA, UINT32_MAX);
}

/* More than a pipe holds, with a terminal escape in what will be quoted. */
static void console(void)
{
    for (int i = 0; i < 3000; i++)
        fputs("a line of noise on the serial port\n", stderr);
    fputs(WIRE_LAST_WORDS "\033[2Jlies\n", stderr);
    sleep(3);
    panic();
}

/* Has the kernel rewrite its scheduler again and again, while other CPUs run it. */
static void patch(void)
{
    for (int i = 0; i < 2; i++) {
        if (fork() != 0)
            continue;
        for (;;)
            usleep(1);
    }
    int fd = open("/proc/sys/kernel/sched_schedstats", O_WRONLY);
    int done = 0;
    while (done < 600 && pwrite(fd, done % 2 == 0 ? "1" : "0", 1, 0) == 1)
        done++;
    fd = open("/work/output", O_WRONLY);
    dprintf(fd, "%d\n", done);
    close(fd);
}

/* Lends root to a test that needs a kernel of its own. */
static void run(void)
{
    dup2(open("/work/output", O_WRONLY), STDOUT_FILENO);
    execl("/work/program", "program", NULL);
}

int main(void)
{
    static const struct {
        const char *name;
        void (*act)(void);
    } acts[] = {{"panic", panic}, {"freeze", freeze}, {"garbage", garbage}, {"huge", huge},
                {"drip", drip},   {"stall", stall},   {"streams", streams}, {"console", console},
                {"run", run},     {"patch", patch}};
    umask(0);
    mkfifo(ORDERS, 0666);
    close(STDOUT_FILENO);
    char order[32] = "";
    if (read(open(ORDERS, O_RDONLY), order, sizeof order - 1) < 0)
        return 1;
    for (size_t i = 0; i < ARRAY_LEN(acts); i++) {
        if (strcmp(order, acts[i].name) == 0)
            acts[i].act();
    }
    return pause();
}
