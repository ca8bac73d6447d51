/* receiver.h: an HTTP/1 server that faces the internet.
 * It bounds the connections, the memory and the time that strangers can hold.
 * All calls are for one thread, except where it says otherwise. */
#pragma once

#include <openssl/types.h>

#include "base/span.h"

/* GitHub sends nothing larger. */
#define RECEIVER_MAX_BODY_BYTES (25 * MIB)

/* Valid, in any one thread at a time, until it is answered. */
struct request {
    struct span method;
    struct span path; /* without the query */
    struct span body;
};

/* The first header of that name, in any case, or the empty span. */
struct span request_header(const struct request *request, const char *name);

/* For the handler, once it knows the sender: the limits then leave the connection
 * alone until the request is answered. */
void request_trust(struct request *request);

/* Any thread. Each request must be answered exactly once. `content_type` must
 * outlive the receiver; `body` is copied. */
void request_answer(struct request *request, int status, const char *content_type,
                    struct span body);

/* The same, with one line of plain text. */
void request_answer_line(struct request *request, int status, const char *line);

/* The same, for a 405. `allowed` must outlive the receiver. */
void request_refuse_method(struct request *request, const char *allowed);

enum receiver_drop {
    RECEIVER_DROP_SLOW,
    RECEIVER_DROP_CROWDED,
    RECEIVER_DROP_MEMORY,
    RECEIVER_DROP_COUNT,
};

/* Any thread may read these. */
struct receiver_counts {
    _Atomic int64_t connections;
    _Atomic int64_t buffered_bytes;
    _Atomic int64_t too_large;
    _Atomic int64_t dropped[RECEIVER_DROP_COUNT];
};

struct receiver;

typedef void request_handler(void *context, struct request *request);

/* Takes over the listening socket. The handler must not block. */
NONNULL_RESULT struct receiver *receiver_new(int listen_fd, request_handler *handle, void *context);

/* Stops listening, and serves until the requests that have begun are answered. */
void receiver_stop(struct receiver *receiver);

/* Call it after receiver_stop(), once the threads that gave answers have ended. */
void receiver_free(struct receiver *receiver);

/* New connections use TLS with this context, of which it takes a reference. */
void receiver_use_tls(struct receiver *receiver, SSL_CTX *tls);

/* Serves for a moment: returns within a second, and at once after a signal. */
void receiver_turn(struct receiver *receiver);

NONNULL_RESULT const struct receiver_counts *receiver_counts(const struct receiver *receiver);
