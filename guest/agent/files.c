/* files.c: reads and writes files with the rights of the commands' user. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/agent/agent.h"

static void act_as(uid_t id)
{
    must(seteuid(0), "seteuid");
    must(setegid(id), "setegid");
    must(seteuid(id), "seteuid");
}

/* Returns 0 or an error number. A FIFO must not block the agent, and a link into
 * /proc must not reach the agent's own descriptors. */
static int open_regular(const char *path, unsigned flags, int *out)
{
    struct open_how how = {.flags = flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                           .mode = flags & O_CREAT ? 0666 : 0,
                           .resolve = RESOLVE_NO_MAGICLINKS};
    struct stat st;
    *out = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    if (*out < 0 || fstat(*out, &st) < 0)
        return errno;
    return S_ISREG(st.st_mode) ? 0 : WIRE_NOT_REGULAR;
}

static bool send_file(struct guest_agent *agent, const char *path, uint64_t limit,
                      struct error *err)
{
    static char chunk[WIRE_CHUNK];
    AUTO_FD fd = -1;
    int failure = open_regular(path, O_RDONLY, &fd);
    struct stat st;
    if (failure == 0 && fstat(fd, &st) == 0 && (uint64_t)st.st_size > limit)
        failure = EFBIG;
    for (ssize_t n; failure == 0 && (n = read(fd, chunk, sizeof chunk)) != 0; limit -= (size_t)n) {
        if (n < 0 || (size_t)n > limit)
            failure = n < 0 ? errno : EFBIG;
        else if (!wire_send(agent->calls, WIRE_DATA, span_bytes(chunk, (size_t)n), DEADLINE_NEVER,
                            err))
            return false;
    }
    return call_answer(agent, failure, err);
}

bool call_read(struct guest_agent *agent, struct span request, struct error *err)
{
    uint64_t limit = 0;
    if (!span_take_be64(&request, &limit))
        die("a malformed call");
    AUTO_FREE char *path = span_dup(request);
    act_as(RUNNER_ID);
    bool ok = send_file(agent, path, limit, err);
    act_as(0);
    return ok;
}

/* A folder that cannot be made shows when the file is opened. */
static void make_parents(char *path)
{
    for (char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static bool receive_file(struct guest_agent *agent, char *path, struct error *err)
{
    make_parents(path);
    AUTO_FD fd = -1;
    int failure = open_regular(path, O_WRONLY | O_CREAT | O_TRUNC, &fd);
    AUTO_BUF chunk = BUF_INIT(WIRE_CHUNK);

    /* All frames are read even after a failure, to stay in step. */
    do {
        uint32_t type = 0;
        struct error write_error = {0};
        if (!frame_read(agent->calls, DEADLINE_NEVER, &type, &chunk, err))
            return false;
        if (failure == 0 && !io_write_all(fd, buf_span(&chunk), DEADLINE_NEVER, &write_error))
            failure = errno;
    } while (chunk.len > 0);

    /* A file that is open for writing cannot be run. */
    fd_close(&fd);
    return call_answer(agent, failure, err);
}

bool call_write(struct guest_agent *agent, struct span request, struct error *err)
{
    AUTO_FREE char *path = span_dup(request);
    act_as(RUNNER_ID);
    bool ok = receive_file(agent, path, err);
    act_as(0);
    return ok;
}
