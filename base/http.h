/* http.h: an HTTP client. TLS is always verified, no redirect is followed, no
 * proxy variable is read, and every exchange has a deadline. */
#pragma once

#include "base/buf.h"
#include "base/deadline.h"
#include "base/strlist.h"

/* How this host reaches the outside. NULL fields take the default. */
struct http_options {
    const char *proxy;    /* never used for loopback */
    const char *no_proxy; /* more hosts to reach directly, joined by commas */
    const char *ca_file;  /* trusted as well as the system's authorities */
};

/* For start-up, since libcurl looks at neither before a request needs it.
 * Each accepts NULL. An error does not quote the proxy, which may hold a password. */
MUST_USE bool http_check_proxy(const char *proxy, struct error *err);
MUST_USE bool http_check_ca_file(const char *ca_file, struct error *err);

struct http_response {
    int status;
    bool framed;            /* it came by HTTP/2 or later, where the end of any body is marked */
    struct strlist headers; /* "Name: value" */
    struct buf body;        /* stays empty when the request has on_body */
};

#define AUTO_HTTP_RESPONSE __attribute__((cleanup(http_response_release))) struct http_response

struct http_request {
    const char *method;
    const char *url;
    const char *const *headers; /* "Name: value", up to a NULL; may be NULL */
    struct span body;
    struct deadline by;
    int64_t idle_timeout_ms; /* the longest silence; 0 for no limit but `by` */
    size_t body_limit;       /* of a response that is kept in memory */
    bool decompress;         /* offer and undo the usual content encodings */

    /* For streaming. on_headers is called once, before any on_body. Either may
     * be NULL, and either ends the exchange by failing. */
    bool (*on_headers)(void *context, const struct http_response *response, struct error *err);
    bool (*on_body)(void *context, struct span bytes, struct error *err);

    /* May be NULL. Asked about once a second; true ends it with ERR_CLOSED. */
    bool (*is_cancelled)(void *context);
    void *context;
};

/* Keeps connections open between requests. One thread at a time. */
struct http_client;

/* `options` may be NULL, and is copied. */
NONNULL_RESULT struct http_client *http_client_new(const struct http_options *options);
void http_client_free(struct http_client *client);
DEFINE_CLEANUP(http_client)

/* Succeeds for any status. Release *response, which starts as {0}, whatever
 * the result. A network failure is ERR_UNAVAILABLE or ERR_TIMEOUT, and a bad
 * certificate ERR_REFUSED. Errors name the host, never the whole URL. */
MUST_USE bool http_send(struct http_client *client, const struct http_request *request,
                        struct http_response *response, struct error *err);

void http_response_release(struct http_response *response);

/* The first header of that name, in any case, or NULL. */
const char *http_header(const struct http_response *response, const char *name);

/* How long Retry-After asks us to wait, or -1 without one. */
int64_t http_retry_after_ms(const struct http_response *response);
