/* run.c: runs one command, and carries its input and output. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/agent/agent.h"

/* ext4 refuses writes a little before the last block is used. */
#define DISK_FULL_BELOW (4 * MIB)
#define KILL_PATIENCE_MS (10 * SECOND_MS)
#define KILL_RETRY_MS 5

struct running_command {
    struct guest_agent *agent;
    pid_t pid;
    bool ended;
    int status;
    struct deadline by;
    bool killed;
    bool timed_out;
    struct deadline next_heartbeat;

    int output[2]; /* standard output and error; -1 once at their end */
    int input;
    struct buf unwritten; /* the last frame from the host */
    bool asked_for_input;
};

static bool tell(struct running_command *run, enum wire_type type, struct span body,
                 struct error *err)
{
    run->next_heartbeat = deadline_in(WIRE_HEARTBEAT_MS);
    return wire_send(run->agent->calls, type, body, DEADLINE_NEVER, err);
}

/* Returns the command's end. It owns the pipe, so that it can open /dev/stdout. */
static int make_pipe(int *ours, bool we_write)
{
    int ends[2];
    must(pipe2(ends, O_CLOEXEC), "pipe");
    must(fchown(ends[0], RUNNER_ID, RUNNER_ID), "fchown");
    *ours = ends[we_write];
    must(fcntl(*ours, F_SETFL, O_NONBLOCK), "fcntl");
    return ends[!we_write];
}

/* Splits the strings in place. The caller frees the vector, which holds the
 * folder, argv, NULL, the environment and NULL. */
static char **split_strings(char *strings, size_t len, size_t argc)
{
    char **vector = NULL;
    size_t count = 0;
    for (char *s = strings; s < strings + len; s += strlen(s) + 1) {
        *ARRAY_PUSH(vector, count) = s;
        if (count == 1 + argc)
            *ARRAY_PUSH(vector, count) = NULL;
    }
    if (argc == 0 || count < 2 + argc)
        die("a malformed call");
    *ARRAY_PUSH(vector, count) = NULL;
    return vector;
}

static void start(struct running_command *run, struct buf *request)
{
    struct span rest = buf_span(request);
    uint64_t timeout_ms = 0;
    uint32_t flags = 0, argc = 0;
    if (!span_take_be64(&rest, &timeout_ms) || !span_take_be32(&rest, &flags) ||
        !span_take_be32(&rest, &argc))
        die("a malformed call");
    AUTO_FREE char **strings =
        split_strings(request->data + request->len - rest.len, rest.len, argc);

    AUTO_FD in = flags & WIRE_RUN_HAS_INPUT
                     ? make_pipe(&run->input, true)
                     : must(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
    AUTO_FD out = make_pipe(&run->output[0], false);
    AUTO_FD error = flags & WIRE_RUN_SPLIT_OUTPUT ? make_pipe(&run->output[1], false) : -1;
    struct launch launch = {.directory = strings[0],
                            .argv = strings + 1,
                            .env = strings + 2 + argc,
                            .stdio = {in, out, error < 0 ? out : error}};
    run->by = deadline_in((int64_t)timeout_ms);
    run->next_heartbeat = deadline_in(WIRE_HEARTBEAT_MS);
    run->pid = group_fork();
    if (run->pid == 0)
        launch_command(run->agent, &launch);

    /* What earlier commands left running may have used up the processes. */
    if (run->pid < 0) {
        launch_complain(launch.stdio[STDERR_FILENO], "start", launch.argv[0]);
        run->status = W_EXITCODE(LAUNCH_FAILED, 0);
        run->ended = true;
    }
}

static void kill_all(struct running_command *run)
{
    group_kill();
    run->killed = true;
    run->by = DEADLINE_NEVER;
}

/* Forwards up to *budget bytes in one frame, and takes them off it. */
static bool forward_output(struct running_command *run, size_t which, size_t *budget,
                           struct error *err)
{
    static char chunk[WIRE_CHUNK];
    ssize_t n = read(run->output[which], chunk, MIN_OF(sizeof chunk, *budget));
    if (n == 0)
        fd_close(&run->output[which]);
    *budget = n <= 0 ? 0 : *budget - (size_t)n;
    return n <= 0 ||
           tell(run, which == 0 ? WIRE_STDOUT : WIRE_STDERR, span_bytes(chunk, (size_t)n), err);
}

/* The host is asked for one piece at a time, and only when the pipe has room. */
static bool feed_input(struct running_command *run, struct error *err)
{
    if (run->unwritten.len == 0) {
        run->asked_for_input = true;
        return tell(run, WIRE_WANT_INPUT, span_of(""), err);
    }
    ssize_t n = write(run->input, run->unwritten.data, run->unwritten.len);
    if (n >= 0)
        buf_consume(&run->unwritten, (size_t)n);
    else if (errno != EAGAIN)
        fd_close(&run->input);
    return true;
}

static bool hear_host(struct running_command *run, struct error *err)
{
    uint32_t type = 0;
    if (!frame_read(run->agent->calls, DEADLINE_NEVER, &type, &run->unwritten, err))
        return false;
    run->asked_for_input = false;
    if (type == WIRE_KILL)
        kill_all(run);
    if (run->unwritten.len == 0)
        fd_close(&run->input);
    return true;
}

static bool step(struct running_command *run, struct error *err)
{
    enum { OUT, ERROR, IN, HOST, CHILDREN, STRAYS };
    struct pollfd fds[] = {
        [OUT] = {.fd = run->output[0], .events = POLLIN},
        [ERROR] = {.fd = run->output[1], .events = POLLIN},
        [IN] = {.fd = run->asked_for_input ? -1 : run->input, .events = POLLOUT},
        [HOST] = {.fd = run->agent->calls, .events = POLLIN},
        [CHILDREN] = {.fd = run->agent->children, .events = POLLIN},
        [STRAYS] = {.fd = run->agent->strays, .events = POLLIN},
    };
    poll(fds, ARRAY_LEN(fds), deadline_left_ms(deadline_earlier(run->by, run->next_heartbeat)));
    if (fds[CHILDREN].revents != 0 && strays_reap(run->agent, run->pid, &run->status)) {
        run->ended = true;
        return true;
    }
    if (deadline_passed(run->by)) {
        run->timed_out = true;
        kill_all(run);
    }
    if (fds[STRAYS].revents != 0)
        strays_drain(run->agent);
    for (size_t which = OUT; which <= ERROR; which++) {
        size_t budget = WIRE_CHUNK;
        if (fds[which].revents != 0 && !forward_output(run, which, &budget, err))
            return false;
    }
    return (fds[IN].revents == 0 || feed_input(run, err)) &&
           (fds[HOST].revents == 0 || hear_host(run, err)) &&
           (!deadline_passed(run->next_heartbeat) || tell(run, WIRE_ALIVE, span_of(""), err));
}

/* Only what is in the pipes now: others may go on writing for ever. */
static bool forward_last_output(struct running_command *run, struct error *err)
{
    for (size_t which = 0; which < ARRAY_LEN(run->output); which++) {
        int waiting = 0;
        if (run->output[which] < 0 || ioctl(run->output[which], FIONREAD, &waiting) < 0)
            continue;
        for (size_t budget = (size_t)waiting; budget > 0;) {
            if (!forward_output(run, which, &budget, err))
                return false;
        }
    }
    return true;
}

/* So that the next command finds the memory and the process slots free. */
static void await_the_killed(void)
{
    struct deadline by = deadline_in(KILL_PATIENCE_MS);
    while (!group_is_empty() && !deadline_passed(by))
        deadline_sleep(deadline_in(KILL_RETRY_MS));
}

static bool disk_is_full(void)
{
    struct statfs disk;
    return statfs("/", &disk) == 0 && disk.f_bavail * (uint64_t)disk.f_bsize < DISK_FULL_BELOW;
}

static bool report(struct running_command *run, bool out_of_memory, struct error *err)
{
    int code = WIFEXITED(run->status) ? WEXITSTATUS(run->status) : 128 + WTERMSIG(run->status);
    uint32_t flags = (run->timed_out ? WIRE_EXIT_TIMED_OUT : 0) |
                     (out_of_memory ? WIRE_EXIT_OUT_OF_MEMORY : 0) |
                     (disk_is_full() ? WIRE_EXIT_OUT_OF_DISK : 0);
    uint32_t body[] = {htobe32((uint32_t)code), htobe32(flags)};
    return tell(run, WIRE_EXITED, span_bytes(body, sizeof body), err);
}

static bool follow(struct running_command *run, uint64_t oom_kills_before, struct error *err)
{
    while (!run->ended) {
        if (!step(run, err))
            return false;
    }
    if (run->killed)
        await_the_killed();
    return forward_last_output(run, err) && report(run, group_oom_kills() > oom_kills_before, err);
}

bool call_run(struct guest_agent *agent, struct buf *request, struct error *err)
{
    struct running_command run = {
        .agent = agent, .output = {-1, -1}, .input = -1, .unwritten = BUF_INIT(WIRE_CHUNK)};
    uint64_t oom_kills = group_oom_kills();
    start(&run, request);
    bool ok = follow(&run, oom_kills, err);
    for (size_t which = 0; which < ARRAY_LEN(run.output); which++) {
        if (run.output[which] >= 0)
            strays_adopt(agent, run.output[which]);
    }
    fd_close(&run.input);
    buf_release(&run.unwritten);
    group_finish();
    return ok;
}
