/* broker.h: all that the confined web process can ask of its broker, over two link.h sockets.
 * The certificate has its own, so that a reload never waits for the database. */
#pragma once

#include "base/buf.h"

enum broker_request {
    BROKER_OPEN_INBOX, /* once, before the next three */

    /* The body lists the deliveries, whose bodies lie in `bodies`, one after another.
     * The answer has a byte for each: 1 for a repeat, else 0. */
    BROKER_STORE,
    BROKER_PRUNE, /* the answer is one byte: 1 if there is more to prune */
    BROKER_PROBE,

    /* The contents of the files that TLS_CERT and TLS_KEY name. */
    BROKER_READ_CHAIN,
    BROKER_READ_KEY,
};

/* For one BROKER_STORE. The largest delivery fits. */
#define BROKER_MAX_DELIVERIES 1024
#define BROKER_MAX_BODY_BYTES (25 * MIB)
#define BROKER_NAME_SIZE 129
#define BROKER_LIST_MAX_BYTES ((size_t)BROKER_MAX_DELIVERIES * (2 * BROKER_NAME_SIZE + 16))

#define BROKER_FILE_MAX_BYTES MIB

struct broker_links {
    int inbox;
    int certificate;

    /* BROKER_MAX_BODY_BYTES that both processes have mapped, which saves the kernel's two copies
     * and its wake-ups. The web process can change them at any time, so the broker copies
     * them before it looks. They have no file, and so cannot be cut short. */
    char *bodies;
};

/* What a batch uses beyond this is given back, on both sides. The rest is kept for the next,
 * which saves its page faults. */
#define BROKER_KEPT_BYTES (2 * MIB)

struct broker_delivery {
    char id[BROKER_NAME_SIZE];
    char event[BROKER_NAME_SIZE];
    bool is_form;
    size_t size;
};

void broker_list_add(struct buf *list, const char *id, const char *event, bool is_form,
                     size_t size);

/* *out, an array of *count, is the caller's to free whatever the result. *bytes is the sum
 * of the sizes. */
MUST_USE bool broker_list_parse(struct span list, struct broker_delivery **out, size_t *count,
                                size_t *bytes, struct error *err);
