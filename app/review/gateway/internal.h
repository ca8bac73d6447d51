/* internal.h: what gateway.c and session.c share. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "app/review/gateway/routes.h"

/* A connection from a guest, and the route that was open when it came. */
struct visit {
    LIST_ENTRY(visit) link;
    struct gateway_session *session;
    enum gateway_route route;
    int fd;
};

struct gateway {
    int link; /* to the routes */

    /* Unless another process has them. */
    struct routes *routes;
    struct rpc_server *server;
    int served_link;

    pthread_mutex_t lock; /* over the visits, and every session's fields */
    LIST_HEAD(, visit) visits;
    pthread_cond_t visit_ended;
};

/* For a request whose failure can only be logged. *answer, which may be NULL, is then empty. */
void gateway_ask(const struct gateway *gateway, const struct rpc_message *request,
                 struct rpc_message *answer);
