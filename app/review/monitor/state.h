/* state.h: what the monitor holds for its review, and the requests in context/monitor.h. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "app/protocol/message.h"
#include "app/review/agents/model/options.h"
#include "app/review/context/review.h"
#include "app/review/gateway/gateway.h"
#include "sandbox/service.h"

struct monitor {
    struct review review; /* only its settings and request, both with their secrets */
    struct error failure; /* if it could not get ready: why. It then serves nothing else. */

    struct gateway *gateway;
    struct strlist layer_folders;
    struct sandbox_service *sandbox;

    struct model_options model;
    struct error model_failure;
    struct relay *relay; /* NULL if no model may be asked */

    pthread_mutex_t token_lock; /* over the request's tokens */
    pthread_mutex_t finding;    /* held while looking for conda-forge */
    _Atomic uint64_t kept_bytes;
    atomic_bool is_finishing;
};

/* Its context is a monitor. */
extern const struct rpc_table monitor_requests;

/* Overwrites what lies below the caller's frame, where libraries leave copies of a token. */
void monitor_wipe_stack(void);
