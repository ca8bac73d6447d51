/* internal.h: what gateway.c and session.c share. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "app/review/gateway/git_route.h"
#include "app/review/gateway/public_route.h"
#include "app/review/gateway/registry_route.h"

/* A connection from a guest, and the route that was open when it came. */
struct visit {
    LIST_ENTRY(visit) link;
    struct gateway_session *session;
    enum gateway_route route;
    int fd;
};

struct gateway {
    struct gateway_config *config;
    struct upstream *upstream;
    struct cache cache;
    struct git_route *git;
    struct registry_route *registries;
    struct public_route *public;

    pthread_mutex_t lock; /* over the visits, and every session's fields */
    LIST_HEAD(, visit) visits;
    pthread_cond_t visit_ended;
};
