/* request.h: reads HTTP/1 requests, so that the host does not have to. */
#pragma once

#include "base/strlist.h"
#include "guest/proxy/stream.h"

struct proxy_request {
    char *method;
    bool https;
    char *authority; /* host[:port] */
    char *target;    /* the path and query */
    bool old;        /* HTTP/1.0, which has no chunks */
    bool last;       /* the connection closes after it */
    struct strlist headers;
};

/* AUTO_REQUEST request = {0}; */
#define AUTO_REQUEST __attribute__((cleanup(request_release))) struct proxy_request
void request_release(struct proxy_request *r);

/* Up to the body. False at the end of the stream too. */
MUST_USE bool request_read_head(struct proxy_stream *s, struct proxy_request *r);

/* Consumes the whole body, and appends it decompressed, or overflows `body`. */
MUST_USE bool request_read_body(struct proxy_stream *s, const struct proxy_request *r,
                                struct buf *body);

/* The value, or "". */
const char *request_header(const struct proxy_request *r, const char *name);

/* The authority's host, without brackets, for the caller to free; and its port. */
NONNULL_RESULT char *request_host(const struct proxy_request *r, uint16_t *port);
