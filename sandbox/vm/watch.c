#include "sandbox/vm/watch.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/thread.h"
#include "sandbox/wire/mux.h"

/* More than the streams, since `serve` may take a while to notice that one closed. */
#define MAX_SERVERS (2 * MUX_MAX_STREAMS)

/* A guest sees a full host as a failing disk. Its files are then damaged, and its code
 * would get the blame, even if there is room again by the time that a command ends. */
#define DISK_CHECK_MS 50

enum watch_request { REQUEST_NONE, REQUEST_QUIESCE, REQUEST_END };

struct server {
    struct vm_gateway gateway;
    int socket;
    pthread_t thread;
    bool started;
    atomic_bool done;
};

struct watch {
    const struct vmm *vmm;
    const struct drive *drive;
    struct deadline check_disk_at;
    struct vm_gateway gateway;
    int64_t ttl_ms;
    struct deadline end_of_life;
    struct server servers[MAX_SERVERS];

    pthread_t thread;
    bool running;
    int doorbell; /* an eventfd, rung after `request` is set */
    _Atomic enum watch_request request;
    struct deadline quiet_by;
    struct error failure;
};

static void *serve(void *context)
{
    struct server *server = context;
    server->gateway.serve(server->gateway.context, server->socket);
    fd_close(&server->socket);
    server->done = true;
    return NULL;
}

static void join_server(struct server *server)
{
    if (server->started)
        pthread_join(server->thread, NULL);
    server->started = false;
}

static struct server *find_idle_server(struct watch *watch)
{
    for (size_t i = 0; i < MAX_SERVERS; i++) {
        struct server *server = &watch->servers[i];
        if (!server->started || server->done) {
            join_server(server);
            return server;
        }
    }
    return NULL;
}

static int accept_stream(void *context)
{
    struct watch *watch = context;
    struct server *server = watch->gateway.serve == NULL ? NULL : find_idle_server(watch);
    struct error ignored = {0};
    AUTO_FD ours = -1;
    if (server == NULL || !io_socketpair(&ours, &server->socket, &ignored))
        return -1;
    server->gateway = watch->gateway;
    server->done = false;
    server->started = thread_start(serve, server, &server->thread, &ignored);
    if (!server->started)
        fd_close(&server->socket);
    return TAKE_FD(ours);
}

static bool step(struct watch *watch, struct mux *mux, struct deadline by, struct error *err)
{
    enum { OUTPUT = MUX_POLL_FDS, EXIT, DOORBELL };
    struct pollfd fds[] = {
        [OUTPUT] = {.fd = jail_output_fd(watch->vmm->jail), .events = POLLIN},
        [EXIT] = {.fd = jail_exit_fd(watch->vmm->jail), .events = POLLIN},
        [DOORBELL] = {.fd = watch->doorbell, .events = POLLIN},
    };
    eventfd_t rings = 0;
    mux_watch(mux, fds);
    poll(fds, ARRAY_LEN(fds), deadline_left_ms(watch->check_disk_at));
    if (deadline_passed(watch->check_disk_at)) {
        watch->check_disk_at = deadline_in(DISK_CHECK_MS);
        if (!drive_check(watch->drive, err))
            return false;
    }
    if (fds[DOORBELL].revents != 0)
        eventfd_read(watch->doorbell, &rings);
    if (deadline_passed(watch->end_of_life))
        return error_set(err, ERR_TIMEOUT, "the VM reached the end of its life, after %jd s",
                         (intmax_t)(watch->ttl_ms / SECOND_MS));
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "the guest did not close its connections in time");
    if (fds[EXIT].revents != 0)
        jail_kill(watch->vmm->jail);
    if (fds[OUTPUT].revents != 0 && !jail_read_output(watch->vmm->jail))
        return error_set(err, ERR_CLOSED, "the VMM ended");
    return mux_step(mux, fds, err) ||
           error_wrap(err, err->kind == ERR_PROTOCOL ? "the guest broke the protocol"
                                                     : "the connection to the guest failed");
}

static bool follow(struct watch *watch, struct error *err)
{
    AUTO(mux) mux = mux_new_host(watch->vmm->streams, accept_stream, watch);
    for (enum watch_request request;
         (request = watch->request) != REQUEST_END && !mux_has_stopped(mux);) {
        if (request == REQUEST_QUIESCE)
            mux_stop(mux);
        if (!step(watch, mux, request == REQUEST_QUIESCE ? watch->quiet_by : DEADLINE_NEVER, err))
            return false;
    }
    return true;
}

static void *run(void *context)
{
    struct watch *watch = context;
    if (follow(watch, &watch->failure))
        return NULL;
    if (watch->failure.kind == ERR_CLOSED)
        jail_explain(watch->vmm->jail, &watch->failure);
    jail_kill(watch->vmm->jail);
    shutdown(watch->vmm->calls, SHUT_RDWR);
    return NULL;
}

bool watch_start(const struct vmm *vmm, const struct drive *drive, struct vm_gateway gateway,
                 int64_t ttl_ms, struct watch **out, struct error *err)
{
    AUTO_FD doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0 || fcntl(vmm->streams, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, "cannot watch the VM");
    AUTO_FREE struct watch *watch = xcalloc(1, sizeof *watch);
    watch->vmm = vmm;
    watch->drive = drive;
    watch->gateway = gateway;
    watch->ttl_ms = ttl_ms;
    watch->end_of_life = deadline_in(ttl_ms);
    watch->doorbell = doorbell;
    if (!thread_start(run, watch, &watch->thread, err))
        return false;
    watch->running = true;
    doorbell = -1;
    *out = TAKE(watch);
    return true;
}

static void ask_thread(struct watch *watch, enum watch_request request)
{
    watch->request = request;
    eventfd_write(watch->doorbell, 1);
}

void watch_quiesce(struct watch *watch, struct deadline by)
{
    watch->quiet_by = by;
    ask_thread(watch, REQUEST_QUIESCE);
}

static void join(struct watch *watch)
{
    if (watch->request == REQUEST_NONE)
        ask_thread(watch, REQUEST_END);
    if (watch->running)
        pthread_join(watch->thread, NULL);
    watch->running = false;
}

bool watch_end(struct watch *watch, struct error *err)
{
    join(watch);
    if (watch->failure.kind == ERR_NONE)
        return true;
    *err = watch->failure;
    return false;
}

void watch_free(struct watch *watch)
{
    if (watch == NULL)
        return;
    join(watch);
    for (size_t i = 0; i < MAX_SERVERS; i++)
        join_server(&watch->servers[i]);
    fd_close(&watch->doorbell);
    free(watch);
}
