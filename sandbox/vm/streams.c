#include "sandbox/vm/streams.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/thread.h"
#include "sandbox/wire/mux.h"

/* More than the streams, since `serve` may take a while to notice that one closed. */
#define MAX_SERVERS (2 * MUX_MAX_STREAMS)

enum streams_request { REQUEST_NONE, REQUEST_QUIESCE, REQUEST_END };

struct server {
    struct vm_gateway gateway;
    int socket;
    pthread_t thread;
    bool started;
    atomic_bool done;
};

struct streams {
    struct streams_spec spec;
    struct server servers[MAX_SERVERS];

    pthread_t thread;
    bool running;
    int doorbell; /* an eventfd, rung after `request` is set */
    _Atomic enum streams_request request;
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

static struct server *find_idle_server(struct streams *streams)
{
    for (size_t i = 0; i < MAX_SERVERS; i++) {
        struct server *server = &streams->servers[i];
        if (!server->started || server->done) {
            join_server(server);
            return server;
        }
    }
    return NULL;
}

static int accept_stream(void *context)
{
    struct streams *streams = context;
    struct server *server = streams->spec.gateway.serve == NULL ? NULL : find_idle_server(streams);
    struct error ignored = {0};
    AUTO_FD ours = -1;
    if (server == NULL || !io_socketpair(&ours, &server->socket, &ignored))
        return -1;
    server->gateway = streams->spec.gateway;
    server->done = false;
    server->started = thread_start(serve, server, &server->thread, &ignored);
    if (!server->started)
        fd_close(&server->socket);
    return TAKE_FD(ours);
}

static bool step(struct streams *streams, struct mux *mux, struct deadline by, struct error *err)
{
    enum { DOORBELL = MUX_POLL_FDS };
    struct pollfd fds[] = {[DOORBELL] = {.fd = streams->doorbell, .events = POLLIN}};
    eventfd_t rings = 0;
    mux_watch(mux, fds);
    poll(fds, ARRAY_LEN(fds), deadline_left_ms(by));
    if (fds[DOORBELL].revents != 0)
        eventfd_read(streams->doorbell, &rings);
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "the guest did not close its connections in time");
    return mux_step(mux, fds, err) ||
           error_wrap(err, err->kind == ERR_PROTOCOL ? "the guest broke the protocol"
                                                     : "the connection to the guest failed");
}

static bool follow(struct streams *streams, struct error *err)
{
    AUTO(mux) mux = mux_new_host(streams->spec.wire, accept_stream, streams);
    for (enum streams_request request;
         (request = streams->request) != REQUEST_END && !mux_has_stopped(mux);) {
        if (request == REQUEST_QUIESCE)
            mux_stop(mux);
        if (!step(streams, mux, request == REQUEST_QUIESCE ? streams->quiet_by : DEADLINE_NEVER,
                  err))
            return false;
    }
    return true;
}

static void *run(void *context)
{
    struct streams *streams = context;
    if (!follow(streams, &streams->failure))
        streams->spec.on_failure(streams->spec.context, &streams->failure);
    return NULL;
}

bool streams_start(struct streams_spec spec, struct streams **out, struct error *err)
{
    AUTO_FD doorbell = eventfd(0, EFD_CLOEXEC);
    if (doorbell < 0)
        return error_errno(err, "eventfd");
    AUTO_FREE struct streams *streams = xcalloc(1, sizeof *streams);
    streams->spec = spec;
    streams->doorbell = doorbell;
    if (!thread_start(run, streams, &streams->thread, err))
        return false;
    streams->running = true;
    doorbell = -1;
    *out = TAKE(streams);
    return true;
}

static void ask_thread(struct streams *streams, enum streams_request request)
{
    streams->request = request;
    eventfd_write(streams->doorbell, 1);
}

void streams_quiesce(struct streams *streams, struct deadline by)
{
    streams->quiet_by = by;
    ask_thread(streams, REQUEST_QUIESCE);
}

static void join(struct streams *streams)
{
    if (streams->request == REQUEST_NONE)
        ask_thread(streams, REQUEST_END);
    if (streams->running)
        pthread_join(streams->thread, NULL);
    streams->running = false;
}

bool streams_end(struct streams *streams, struct error *err)
{
    join(streams);
    if (streams->failure.kind == ERR_NONE)
        return true;
    *err = streams->failure;
    return false;
}

void streams_free(struct streams *streams)
{
    if (streams == NULL)
        return;
    join(streams);
    for (size_t i = 0; i < MAX_SERVERS; i++)
        join_server(&streams->servers[i]);
    fd_close(&streams->doorbell);
    free(streams);
}
