/* exchange.h: one request from a guest, checked, and the answer to it. */
#pragma once

#include "app/review/gateway/outage.h"
#include "sandbox/wire/egress.h"

/* The longest that a guest may leave the host waiting to read or to write. */
#define GUEST_PATIENCE_MS (5 * MINUTE_MS)

#define SHA1_HEX_SIZE 41
#define MD5_ETAG_SIZE 35 /* with its quotes */

struct exchange {
    int fd;         /* -1 if no guest waits, and only the digest is wanted */
    bool answering; /* a head was sent, so a failure can only cut the body off */

    /* These point into the frame, and are printable ASCII. */
    const char *method;
    const char *target;
    const char *accept;
    const char *git_protocol;

    char *host;   /* in lower case; a refusal is recorded under it */
    char *origin; /* as in struct url */
    char *advice; /* what would help a request that was allowed, but failed; or NULL */

    /* For exchange_begin() to pass on. Each may be empty. */
    char sha1[SHA1_HEX_SIZE];
    char etag[MD5_ETAG_SIZE];

    bool served; /* the guest was sent a whole answer */
    struct outage outage;

    bool is_fixed;   /* the answer is a file that never changes */
    uint64_t digest; /* of any other answer, as far as it was sent */
};

/* AUTO_EXCHANGE x = {.fd = fd}; */
#define AUTO_EXCHANGE __attribute__((cleanup(exchange_release))) struct exchange
void exchange_release(struct exchange *x);

/* Takes in a REQUEST frame, which must outlive x. The target is not judged. */
MUST_USE bool exchange_parse(struct exchange *x, struct span frame, struct error *err);

/* A name from a guest in lower case and without a final dot, for the caller to
 * free; or NULL if no host could be called that. */
char *exchange_host_name(struct span name);

bool exchange_is(const struct exchange *x, const char *method);

/* True once the guest has hung up, or the host has cut it off. */
bool exchange_is_over(const struct exchange *x);

/* False if the exchange was over before then. */
bool exchange_wait(const struct exchange *x, struct deadline until);

/* A 200. The type and the length may be NULL. A HEAD request gets no data. */
MUST_USE bool exchange_begin(struct exchange *x, const char *type, const char *length,
                             struct error *err);
MUST_USE bool exchange_send(struct exchange *x, struct span bytes, struct error *err);
MUST_USE bool exchange_end(struct exchange *x, struct error *err);

/* Sends all that can be read from fd, which is never silent past `by`. */
MUST_USE bool exchange_send_from(struct exchange *x, int fd, struct deadline by, struct error *err);

/* Whole answers. They do nothing once another has begun. */
void exchange_redirect(struct exchange *x, const char *location);
PRINTF(3, 4) void exchange_fail(struct exchange *x, int status, const char *fmt, ...);
