/* group.c: all commands share the limits of one cgroup, which leave the agent
 * room to work. Below it each has its own, so that a timeout can end all that
 * this command started, and nothing that an earlier one left running. */
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "guest/agent/agent.h"

#define ROOT "/sys/fs/cgroup"
#define COMMANDS ROOT "/commands"

#define MEMORY_KEPT_BACK (48 * MIB)
#define MEMORY_FOR_EACH_TASK (512 * KIB)

/* Kept open, since looking up a path is slow in a guest that has just been restored. */
static int memory_events = -1;
static int group = -1;
static int group_events = -1;

/* Some kernels go on killing whatever is cloned into a group that was killed once. */
static bool was_killed;

static void write_number(const char *path, uint64_t value)
{
    AUTO_FREE char *text = xasprintf("%ju", (uintmax_t)value);
    boot_write(path, text);
}

static uint64_t read_counter(int file, const char *label)
{
    char text[256] = "";
    uint64_t value = 0;
    must(pread(file, text, sizeof text - 1, 0), "reading a cgroup's events");
    struct span rest = span_of(strstr(text, label));
    return span_skip(&rest, label) && span_take_decimal(&rest, &value) ? value : 0;
}

static void make_next_group(void)
{
    static unsigned count;
    AUTO_FREE char *path = xasprintf(COMMANDS "/%u", ++count);
    was_killed = false;
    fd_close(&group);
    fd_close(&group_events);
    must(mkdir(path, 0755), path);
    group = must(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), path);
    group_events = must(openat(group, "cgroup.events", O_RDONLY | O_CLOEXEC), path);
}

void group_init(void)
{
    struct sysinfo system;
    must(sysinfo(&system), "sysinfo");
    boot_write(ROOT "/cgroup.subtree_control", "+cpu +memory +pids");
    must(mkdir(COMMANDS, 0755), COMMANDS);
    write_number(COMMANDS "/memory.max", system.freeram * system.mem_unit - MEMORY_KEPT_BACK);
    write_number(COMMANDS "/pids.max", system.totalram * system.mem_unit / MEMORY_FOR_EACH_TASK);
    memory_events = must(open(COMMANDS "/memory.events", O_RDONLY | O_CLOEXEC), COMMANDS);
    make_next_group();
}

pid_t group_fork(void)
{
    /* Moving a process afterwards would wait for an RCU grace period. */
    struct clone_args args = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)group};
    return (pid_t)syscall(SYS_clone3, &args, sizeof args);
}

void group_kill(void)
{
    AUTO_FD fd = must(openat(group, "cgroup.kill", O_WRONLY | O_CLOEXEC), "cgroup.kill");
    must(write(fd, "1", 1), "cgroup.kill");
    was_killed = true;
}

bool group_is_empty(void)
{
    return read_counter(group_events, "populated ") == 0;
}

void group_finish(void)
{
    if (was_killed || !group_is_empty())
        make_next_group();
}

uint64_t group_oom_kills(void)
{
    return read_counter(memory_events, "oom_kill ");
}
