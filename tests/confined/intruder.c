/* Plays a stranger who has taken a confined process over, and prints what still works.
 *
 * Usage: intruder web|signer|filter|namespaces|none PORT FILE
 *
 * The first two are those processes' confinement. The next two are each a half of the web's, so
 * that neither hides a hole in the other. PORT is the test's on loopback, and FILE is the test's
 * too. */
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/signer/signer.h"
#include "app/web/confinement.h"

/* All that is tried below. */
static const struct confine_rule every_attempt[] = {
    {.calls = "openat access newfstatat getdents64 socket connect sendto sendmsg kill "
              "clone wait4 "
              "execve unshare mmap ioctl fcntl prctl"},
    {0},
};

static void report(bool worked, const char *what)
{
    AUTO_FREE char *line = xasprintf("%s\n", what);
    if (worked && write(STDOUT_FILENO, line, strlen(line)) < 0)
        _exit(1);
}

static bool sees_any_file(void)
{
    DIR *root = opendir("/../..");
    bool seen = false;
    for (struct dirent *entry; root != NULL && !seen && (entry = readdir(root)) != NULL;)
        seen = entry->d_name[0] != '.';
    if (root != NULL)
        closedir(root);
    return seen;
}

static void try_files(const char *path)
{
    AUTO_FREE char *beside = xasprintf("%s.new", path);
    report(sees_any_file(), "list the root");
    report(open(path, O_RDONLY) >= 0, "read a file");
    report(open(beside, O_WRONLY | O_CREAT, 0600) >= 0, "make a file");
    report(access("/proc/self", F_OK) == 0, "see /proc");
}

/* `client` stands for one that was accepted. Once disconnected, it is a fresh socket in the
 * host's network. */
static void try_network(struct sockaddr_in to, int client)
{
    const struct sockaddr *address = (const struct sockaddr *)&to;
    report(connect(socket(AF_INET, SOCK_STREAM, 0), address, sizeof to) == 0,
           "connect a new socket");
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    report(connect(client, &nowhere, sizeof nowhere.sa_family) == 0, "disconnect a client");
    report(connect(client, address, sizeof to.sin_family) == 0, "connect with a short address");
    report(connect(client, address, sizeof to) == 0, "connect a client's socket anew");

    /* The host may have TCP Fast Open off, so any answer but the filter's counts. */
    struct msghdr message = {.msg_name = &to, .msg_namelen = sizeof to};
    report(sendto(client, "", 0, MSG_FASTOPEN, address, sizeof to) >= 0 || errno != ENOSYS,
           "send to an address");
    report(sendmsg(client, &message, MSG_FASTOPEN) >= 0 || errno != ENOSYS, "send a message");
}

static void try_processes(pid_t outsider, char *program)
{
    report(kill(outsider, 0) == 0, "signal a process");
    report(prctl(PR_GET_DUMPABLE) > 0, "be dumped");
    report(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
           "map code");
    report(fcntl(STDOUT_FILENO, F_SETOWN, 0) == 0, "direct signals");
    report(ioctl(STDOUT_FILENO, FIOCLEX) == 0, "use an ioctl");
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    report(child > 0 && waitpid(child, NULL, 0) > 0, "fork");
    report(unshare(CLONE_NEWUSER) == 0, "make a namespace");
    ioctl(STDOUT_FILENO, FIONCLEX);
    report(true, "done");
    execv(program, (char *[]){program, NULL});
}

static bool enter(const char *how, struct error *err)
{
    if (strcmp(how, "web") == 0)
        return confine(&web_filter, err);
    if (strcmp(how, "signer") == 0)
        return signer_confine(err);
    if (strcmp(how, "filter") == 0)
        return confine_filter_load(&web_filter, err);
    if (strcmp(how, "namespaces") == 0)
        return confine(&(struct confine_filter){.rules = every_attempt}, err);
    return strcmp(how, "none") == 0;
}

int main(int argc, char **argv)
{
    report(argc == 1, "run a program");
    if (argc != 4)
        return 0;
    signal(SIGPIPE, SIG_IGN);
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)strtoul(argv[2], NULL, 10)),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct error err = {0};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    bool ready = connect(client, (const struct sockaddr *)&to, sizeof to) == 0 ||
                 error_errno(&err, "connect");
    pid_t outsider = getppid();
    if (!ready || !enter(argv[1], &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    try_files(argv[3]);
    try_network(to, client);
    try_processes(outsider, argv[0]);
    return 0;
}
