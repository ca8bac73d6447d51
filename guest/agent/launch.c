#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "guest/agent/agent.h"

void launch_complain(int fd, const char *action, const char *name)
{
    dprintf(fd, "glovebox: cannot %s %.1024s: %s\n", action, name, strerror(errno));
}

static _Noreturn void give_up(const char *action, const char *name)
{
    launch_complain(STDERR_FILENO, action, name);
    _exit(LAUNCH_FAILED);
}

static bool become_runner(void)
{
    return setsid() >= 0 && setgroups(0, NULL) == 0 && setgid(RUNNER_ID) == 0 &&
           setuid(RUNNER_ID) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static void put_all(char **entries)
{
    for (; *entries != NULL; entries++)
        putenv(*entries);
}

void launch_command(const struct guest_agent *agent, const struct launch *launch)
{
    for (int fd = 0; fd < 3; fd++)
        dup2(launch->stdio[fd], fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (!become_runner())
        give_up("become", "the unprivileged user");
    if (chdir(launch->directory) < 0)
        give_up("enter", launch->directory);
    clearenv();
    put_all(agent->env.items);
    put_all(launch->env);
    execvp(launch->argv[0], launch->argv);
    give_up("run", launch->argv[0]);
}
