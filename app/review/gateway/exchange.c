#include "app/review/gateway/exchange.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"

#define HOST_NAME_MAX_BYTES 253
#define MESSAGE_MAX_BYTES (2 * KIB)

void exchange_release(struct exchange *x)
{
    free(TAKE(x->host));
    free(TAKE(x->origin));
    free(TAKE(x->advice));
}

static bool is_ipv6_literal(struct span name)
{
    if (!span_skip(&name, "[") || !span_ends(name, "]") || span_has_byte(name, '\0'))
        return false;
    AUTO_FREE char *text = span_dup(span_head(name, name.len - 1));
    struct in6_addr address;
    return inet_pton(AF_INET6, text, &address) == 1;
}

char *exchange_host_name(struct span name)
{
    if (span_ends(name, "."))
        name.len--;
    if (name.len > HOST_NAME_MAX_BYTES || !(text_is_name(name, ".-_") || is_ipv6_literal(name)))
        return NULL;
    char *host = span_dup(name);
    for (char *c = host; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    return host;
}

static bool parse_origin(struct exchange *x, const char *scheme, const char *authority)
{
    bool https = strcmp(scheme, "https") == 0;
    uint64_t usual_port = https ? 443 : 80;
    uint64_t port = usual_port;
    struct span name = span_of(authority);
    const char *colon = strrchr(authority, ':');
    if (colon != NULL && !span_ends(name, "]")) {
        name.len = (size_t)(colon - authority);
        if (!span_to_number(span_of(colon + 1), UINT16_MAX, &port))
            return false;
    }
    if ((!https && strcmp(scheme, "http") != 0) || (x->host = exchange_host_name(name)) == NULL)
        return false;
    x->origin = port == usual_port ? xasprintf("%s://%s", scheme, x->host)
                                   : xasprintf("%s://%s:%u", scheme, x->host, (unsigned)port);
    return true;
}

bool exchange_parse(struct exchange *x, struct span frame, struct error *err)
{
    const char *fields[REQUEST_FIELDS];
    if (!egress_split_fields(frame, fields, REQUEST_FIELDS))
        return error_set(err, ERR_PROTOCOL, "the request is not printable ASCII in six fields");
    if (!parse_origin(x, fields[REQUEST_SCHEME], fields[REQUEST_AUTHORITY]))
        return error_set(err, ERR_PROTOCOL, "the request names no valid scheme, host and port");
    x->method = fields[REQUEST_METHOD];
    x->target = fields[REQUEST_TARGET];
    x->accept = fields[REQUEST_ACCEPT];
    x->git_protocol = fields[REQUEST_GIT_PROTOCOL];
    return true;
}

bool exchange_is(const struct exchange *x, const char *method)
{
    return span_is(span_of(x->method), method);
}

bool exchange_wait(const struct exchange *x, struct deadline until)
{
    struct pollfd p = {.fd = x->fd, .events = POLLRDHUP};
    return deadline_passed(until) || poll(&p, 1, deadline_left_ms(until)) <= 0;
}

bool exchange_is_over(const struct exchange *x)
{
    struct pollfd p = {.fd = x->fd, .events = POLLRDHUP};
    return poll(&p, 1, 0) > 0;
}

/* FNV-1a. It only has to show that a registry's answer is no longer the same. */
static void add_to_digest(struct exchange *x, struct span bytes)
{
    for (size_t i = 0; i < bytes.len && !x->is_fixed; i++)
        x->digest = (x->digest ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
}

static bool send_head(struct exchange *x, const char *const *fields, struct error *err)
{
    x->answering = true;
    add_to_digest(x, span_of(fields[RESPONSE_STATUS]));
    add_to_digest(x, span_of(fields[RESPONSE_LOCATION]));
    if (x->fd < 0)
        return true;
    return egress_write_fields(x->fd, EGRESS_RESPONSE, fields, RESPONSE_FIELDS,
                               deadline_in(GUEST_PATIENCE_MS), err);
}

bool exchange_begin(struct exchange *x, const char *type, const char *length, struct error *err)
{
    const char *fields[RESPONSE_FIELDS] = {[RESPONSE_STATUS] = "200 OK",
                                           [RESPONSE_CONTENT_TYPE] = type,
                                           [RESPONSE_CONTENT_LENGTH] = length,
                                           [RESPONSE_SHA1] = x->sha1,
                                           [RESPONSE_ETAG] = x->etag};
    return send_head(x, fields, err);
}

bool exchange_send(struct exchange *x, struct span bytes, struct error *err)
{
    struct span part;
    add_to_digest(x, bytes);
    while (x->fd >= 0 && bytes.len > 0 && !exchange_is(x, "HEAD") &&
           span_take(&bytes, MIN_OF(bytes.len, EGRESS_DATA_MAX), &part)) {
        if (!frame_write(x->fd, EGRESS_DATA, part, deadline_in(GUEST_PATIENCE_MS), err))
            return false;
    }
    return true;
}

bool exchange_end(struct exchange *x, struct error *err)
{
    x->served = true;
    return x->fd < 0 ||
           frame_write(x->fd, EGRESS_END, span_of(""), deadline_in(GUEST_PATIENCE_MS), err);
}

static bool wait_for_source(const struct exchange *x, int fd, struct deadline by, struct error *err)
{
    struct pollfd p[] = {{.fd = x->fd, .events = POLLRDHUP}, {.fd = fd, .events = POLLIN}};
    while (poll(p, ARRAY_LEN(p), deadline_left_ms(by)) <= 0) {
        if (deadline_passed(by))
            return error_set(err, ERR_TIMEOUT, "timed out");
    }
    return p[0].revents == 0 || error_set(err, ERR_CLOSED, "the guest hung up");
}

bool exchange_send_from(struct exchange *x, int fd, struct deadline by, struct error *err)
{
    char chunk[EGRESS_DATA_MAX];
    size_t got = 0;
    do {
        if (!wait_for_source(x, fd, by, err) ||
            !io_read_some(fd, chunk, sizeof chunk, by, &got, err) ||
            !exchange_send(x, span_bytes(chunk, got), err))
            return false;
    } while (got > 0);
    return true;
}

static void answer(struct exchange *x, const char *const *fields, struct span body)
{
    struct error err = {0};
    if (!x->answering &&
        !(send_head(x, fields, &err) && exchange_send(x, body, &err) && exchange_end(x, &err)))
        log_debug("gateway: an answer was not delivered: %s", err.message);
}

void exchange_redirect(struct exchange *x, const char *location)
{
    const char *fields[RESPONSE_FIELDS] = {[RESPONSE_STATUS] = "302 Found",
                                           [RESPONSE_CONTENT_LENGTH] = "0",
                                           [RESPONSE_LOCATION] = location};
    answer(x, fields, span_of(""));
}

/* Tools differ in what they show: pip and Maven the reason, git and Go a text
 * body, npm the "error" of a JSON body. So the message is in both places. */
void exchange_fail(struct exchange *x, int status, const char *fmt, ...)
{
    AUTO_BUF message = BUF_INIT(MESSAGE_MAX_BYTES);
    buf_add_str(&message, "glovebox: ");
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&message, fmt, ap);
    va_end(ap);
    for (size_t i = 0; i < message.len; i++) {
        if (message.data[i] < ' ' || message.data[i] > '~')
            message.data[i] = ' ';
    }

    AUTO_JSON object = json_pack("{ss}", "error", buf_str(&message));
    AUTO_BUF body = BUF_INIT(4 * MESSAGE_MAX_BYTES);
    json_add_to_buf(&body, object);
    buf_add_byte(&body, '\n');
    AUTO_FREE char *line = xasprintf("%d %s", status, buf_str(&message));
    const char *fields[RESPONSE_FIELDS] = {
        [RESPONSE_STATUS] = line, [RESPONSE_CONTENT_TYPE] = "text/plain"};
    answer(x, fields, buf_span(&body));
}
