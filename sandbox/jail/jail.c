#include "sandbox/jail/jail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/json.h"
#include "base/process.h"
#include "sandbox/jail/cgroup.h"
#include "sandbox/jail/command.h"
#include "sandbox/jail/console.h"
#include "sandbox/jail/filter.h"
#include "sandbox/jail/rights.h"
#include "sandbox/jail/scratch.h"

#define OUTPUT_KEPT (16 * KIB)
#define START_PATIENCE_MS (2 * MINUTE_MS)
#define EXIT_PATIENCE_MS (10 * SECOND_MS)
#define CONNECT_RETRY_MS 1

struct jail {
    struct process *bubblewrap; /* waits for the VMM, and exits with its status */
    int vmm_pid;
    int vmm; /* a pidfd */
    struct cgroup *cgroup;
    int output;
    struct buf last_output;
};

/* A read-only file may be shared with other VMs, so the VMM gets it opened anew. Else
 * it could set O_DIRECT, or move the position, for us and for its siblings. */
static bool hand_over(int fd, int *reopened, int *out, struct error *err)
{
    bool is_shared = fd >= 0 && (fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDONLY;
    if (is_shared && !scratch_reopen(fd, reopened, err))
        return false;
    *out = is_shared ? *reopened : fd;
    return true;
}

static bool start_with_files(struct jail *jail, const struct jail_spec *spec,
                             const struct strlist *argv, int fds[static JAIL_FD_COUNT],
                             struct error *err)
{
    int reopened[JAIL_MAX_FDS];
    memset(reopened, -1, sizeof reopened);
    bool ok = true;
    for (size_t i = 0; ok && i < JAIL_MAX_FDS; i++)
        ok = hand_over(i < spec->fd_count ? spec->fds[i] : -1, &reopened[i],
                       &fds[JAIL_FIRST_FD + i], err);
    const struct jail_rights rights = jail_rights_choose(spec);
    struct process_spec process = {.argv = strlist_vector(argv),
                                   .directory = "/",
                                   .fds = fds,
                                   .fd_count = JAIL_FD_COUNT,
                                   .prepare = jail_rights_take,
                                   .context = &rights};
    ok = ok && process_start(&process, &jail->bubblewrap, err);
    for (size_t i = 0; i < JAIL_MAX_FDS; i++)
        fd_close(&reopened[i]);
    return ok;
}

/* *info and *block are our ends of the channels of those names. */
static bool spawn(struct jail *jail, const struct jail_spec *spec, int *info, int *block,
                  struct error *err)
{
    AUTO_FD program = open(spec->argv[0], O_PATH | O_CLOEXEC);
    if (program < 0)
        return error_errno(err, "cannot start %s", spec->argv[0]);
    if (!jail_command_needs_program_fd(spec))
        fd_close(&program);
    AUTO_STRLIST argv = {0};
    AUTO_FD filter = -1;
    AUTO_FD output = -1;
    AUTO_FD its_info = -1;
    AUTO_FD its_block = -1;
    if (!jail_command_build(spec, &argv, err) || !jail_filter_open(&filter, err) ||
        !io_pipe(&jail->output, &output, err) || !io_pipe(info, &its_info, err) ||
        !io_socketpair(block, &its_block, err))
        return false;

    int fds[JAIL_FD_COUNT] = {
        -1,
        output,
        output,
        [JAIL_PROGRAM_FD] = program,
        [JAIL_FILTER_FD] = filter,
        [JAIL_INFO_FD] = its_info,
        [JAIL_BLOCK_FD] = its_block,
    };
    return start_with_files(jail, spec, &argv, fds, err);
}

static bool find_vmm(struct jail *jail, int info, struct error *err)
{
    AUTO_BUF text = BUF_INIT(4 * KIB);
    AUTO_JSON facts = NULL;
    if (!io_read_all(info, deadline_in(START_PATIENCE_MS), &text, err) ||
        !json_parse(buf_span(&text), &facts, err))
        return error_wrap(err, "bubblewrap did not start");
    jail->vmm_pid = (int)json_int_at(facts, "child-pid", 0);
    jail->vmm = pidfd_open(jail->vmm_pid, 0);
    return jail->vmm >= 0 || error_errno(err, "cannot watch the VMM");
}

/* Bubblewrap names its child before it wakes it. If it dies in between, the child
 * sleeps for ever with the VMM's sockets open, and nobody would notice. A child
 * that has built the jail closes its end of `block`. */
static bool release_vmm(struct jail *jail, int block, struct error *err)
{
    enum { EXIT, BLOCK };
    struct pollfd fds[] = {[EXIT] = {.fd = jail_exit_fd(jail), .events = POLLIN},
                           [BLOCK] = {.fd = block, .events = POLLIN}};
    struct deadline by = deadline_in(START_PATIENCE_MS);
    shutdown(block, SHUT_WR);
    while (poll(fds, ARRAY_LEN(fds), deadline_left_ms(by)) <= 0) {
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "bubblewrap did not build the jail in time");
    }
    return fds[BLOCK].revents != 0 || error_set(err, ERR_CLOSED, "bubblewrap ended");
}

bool jail_start(const struct jail_spec *spec, struct jail **out, struct error *err)
{
    if (spec->fd_count > JAIL_MAX_FDS)
        return error_set(err, ERR_INVALID, "too many descriptors for a jail");

    /* Declared first, so closed last: after a failure the VMM is never let go. */
    AUTO_FD block = -1;
    AUTO_FD info = -1;
    AUTO(jail) jail = xcalloc(1, sizeof *jail);
    *jail = (struct jail){.vmm = -1, .output = -1, .last_output = BUF_INIT(2 * OUTPUT_KEPT)};
    if (!spawn(jail, spec, &info, &block, err))
        return false;
    if (!find_vmm(jail, info, err))
        return jail_explain(jail, err);
    if (spec->limits.cgroup != NULL &&
        !cgroup_new(&spec->limits, jail->vmm_pid, &jail->cgroup, err))
        return false;
    if (!release_vmm(jail, block, err))
        return jail_explain(jail, err);
    *out = TAKE(jail);
    return true;
}

void jail_kill(struct jail *jail)
{
    if (jail->vmm >= 0)
        pidfd_send_signal(jail->vmm, SIGKILL, NULL, 0);
    else
        process_signal(jail->bubblewrap, SIGKILL);
}

void jail_stop(struct jail *jail)
{
    struct error ignored = {0};
    int status = 0;
    jail_kill(jail);

    /* If someone has killed bubblewrap, the VMM has become our child. */
    siginfo_t orphan;
    if (jail->vmm >= 0 && io_wait(jail->vmm, POLLIN, DEADLINE_NEVER, &ignored))
        waitid(P_PIDFD, (id_t)jail->vmm, &orphan, WEXITED | WNOHANG);
    if (!process_wait(jail->bubblewrap, deadline_in(EXIT_PATIENCE_MS), &status, &ignored))
        process_signal(jail->bubblewrap, SIGKILL);
}

void jail_free(struct jail *jail)
{
    if (jail == NULL)
        return;
    if (jail->bubblewrap != NULL)
        jail_stop(jail);
    process_free(jail->bubblewrap);
    cgroup_free(jail->cgroup);
    fd_close(&jail->vmm);
    fd_close(&jail->output);
    buf_release(&jail->last_output);
    free(jail);
}

/* The VMM owns the folder, so a link there must not lead us to a socket of the host. */
static int try_connect(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    AUTO_FD node = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (node < 0)
        return -1;
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", node);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return TAKE_FD(fd);
}

bool jail_connect(struct jail *jail, const char *name, struct deadline by, int *out,
                  struct error *err)
{
    AUTO_FREE char *root_path = xasprintf("/proc/%d/root", jail->vmm_pid);
    AUTO_FREE char *path = xasprintf(JAIL_FOLDER "/%s", name);
    AUTO_FD root = -1;
    struct pollfd ended = {.fd = jail->vmm, .events = POLLIN};
    for (int wait_ms = 0; poll(&ended, 1, wait_ms) <= 0; wait_ms = CONNECT_RETRY_MS) {
        if (root < 0)
            root = open(root_path, O_PATH | O_CLOEXEC);
        int fd = root < 0 ? -1 : try_connect(root, path);
        if (fd >= 0) {
            *out = fd;
            return true;
        }
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "the VMM did not open %s in time", name);
    }
    return error_set(err, ERR_CLOSED, "the VMM ended before it opened %s", name);
}

int jail_output_fd(const struct jail *jail)
{
    return jail->output;
}

int jail_exit_fd(const struct jail *jail)
{
    return process_fd(jail->bubblewrap);
}

bool jail_read_output(struct jail *jail)
{
    char chunk[OUTPUT_KEPT];
    struct buf *kept = &jail->last_output;
    ssize_t n = read(jail->output, chunk, sizeof chunk);
    if (n <= 0)
        return n < 0 && errno == EINTR;
    buf_add(kept, span_bytes(chunk, (size_t)n));
    buf_consume(kept, kept->len - MIN_OF(kept->len, OUTPUT_KEPT));
    return true;
}

static bool name_cause(const struct jail *jail, int status, struct error *err)
{
    if (cgroup_ran_out_of_memory(jail->cgroup))
        return error_set(err, ERR_UNAVAILABLE,
                         "the VMM was killed: the host ran out of memory for it");
    return console_explain(span_bytes(buf_str(&jail->last_output), jail->last_output.len), status,
                           err);
}

static bool await_exit(struct jail *jail, struct deadline by, int *status, struct error *err)
{
    /* A child that outlives bubblewrap keeps the output open. */
    enum { EXIT, OUTPUT };
    struct pollfd fds[] = {[EXIT] = {.fd = jail_exit_fd(jail), .events = POLLIN},
                           [OUTPUT] = {.fd = jail->output, .events = POLLIN}};
    while (poll(fds, ARRAY_LEN(fds), deadline_left_ms(by)) > 0 && fds[OUTPUT].revents != 0 &&
           jail_read_output(jail) && !deadline_passed(by))
        continue;
    return process_wait(jail->bubblewrap, by, status, err);
}

bool jail_explain(struct jail *jail, struct error *err)
{
    /* A VMM that has timed out is not about to end. */
    struct deadline by = deadline_in(err->kind == ERR_TIMEOUT ? 0 : EXIT_PATIENCE_MS);
    struct error ignored = {0};
    int status = 0;
    return jail != NULL && await_exit(jail, by, &status, &ignored) && name_cause(jail, status, err);
}
