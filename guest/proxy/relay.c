#include "guest/proxy/relay.h"

#include <string.h>

#include "guest/proxy/host.h"

static bool fail(struct proxy_stream *client, const char *status)
{
    AUTO_FREE char *text =
        xasprintf("HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status);
    stream_write(client, span_of(text));
    return false;
}

static bool has_upload(const struct proxy_request *r)
{
    return strcmp(r->method, "POST") == 0 && span_ends(span_of(r->target), EGRESS_UPLOAD_PACK);
}

static bool ask(int host, const struct proxy_request *r, struct span body)
{
    struct error err = {0};
    const char *fields[REQUEST_FIELDS] = {
        [REQUEST_METHOD] = r->method,
        [REQUEST_SCHEME] = r->https ? "https" : "http",
        [REQUEST_AUTHORITY] = r->authority,
        [REQUEST_TARGET] = r->target,
        [REQUEST_ACCEPT] = request_header(r, "Accept"),
        [REQUEST_GIT_PROTOCOL] = request_header(r, "Git-Protocol"),
    };
    if (!egress_write_fields(host, EGRESS_REQUEST, fields, REQUEST_FIELDS, DEADLINE_NEVER, &err))
        return false;
    /* A host that refuses does not wait for the upload, and its answer says why. */
    return !has_upload(r) || frame_write(host, EGRESS_UPLOAD, body, DEADLINE_NEVER, &err) ||
           err.kind == ERR_CLOSED;
}

static void add_header(struct buf *head, const char *name, const char *value)
{
    if (value[0] != '\0')
        buf_addf(head, "%s: %s\r\n", name, value);
}

static bool send_head(struct proxy_stream *client, const char *const *fields, bool chunked,
                      bool last)
{
    AUTO_BUF head = BUF_INIT(2 * EGRESS_HEAD_MAX);
    buf_addf(&head, "HTTP/1.1 %s\r\n", fields[RESPONSE_STATUS]);
    add_header(&head, "Content-Type", fields[RESPONSE_CONTENT_TYPE]);
    add_header(&head, "Content-Length", fields[RESPONSE_CONTENT_LENGTH]);
    add_header(&head, "Location", fields[RESPONSE_LOCATION]);
    add_header(&head, "X-Checksum-Sha1", fields[RESPONSE_SHA1]);
    add_header(&head, "ETag", fields[RESPONSE_ETAG]);
    add_header(&head, "Transfer-Encoding", chunked ? "chunked" : "");
    add_header(&head, "Connection", last ? "close" : "");
    buf_add_str(&head, "\r\n");
    return stream_write(client, buf_span(&head));
}

static bool send_chunk(struct proxy_stream *client, struct span bytes, struct buf *scratch)
{
    buf_truncate(scratch, 0);
    buf_addf(scratch, "%zx\r\n", bytes.len);
    buf_add(scratch, bytes);
    buf_add_str(scratch, "\r\n");
    return stream_write(client, buf_span(scratch));
}

/* A body that the host cuts off is left unfinished, so the client sees that too. */
static bool send_body(struct proxy_stream *client, int host, bool chunked)
{
    struct error err = {0};
    AUTO_BUF data = BUF_INIT(EGRESS_DATA_MAX);
    AUTO_BUF scratch = BUF_INIT(EGRESS_DATA_MAX + KIB);
    uint32_t type = 0;
    while (type != EGRESS_END) {
        if (!frame_read(host, DEADLINE_NEVER, &type, &data, &err) ||
            !(chunked ? send_chunk(client, buf_span(&data), &scratch)
                      : stream_write(client, buf_span(&data))))
            return false;
    }
    return true;
}

bool relay_request(struct proxy_stream *client, const struct proxy_request *r)
{
    AUTO_BUF body = BUF_INIT(has_upload(r) ? EGRESS_UPLOAD_MAX : 0);
    if (!request_read_body(client, r, &body))
        return fail(client, "400 Bad Request");
    if (has_upload(r) && body.overflowed)
        return fail(client, "413 Content Too Large");

    struct error err = {0};
    AUTO_FD host = host_connect();
    AUTO_BUF head = BUF_INIT(EGRESS_HEAD_MAX);
    uint32_t type = 0;
    const char *fields[RESPONSE_FIELDS];
    if (host < 0 || !ask(host, r, buf_span(&body)) ||
        !frame_read(host, DEADLINE_NEVER, &type, &head, &err) || type != EGRESS_RESPONSE ||
        !egress_split_fields(buf_span(&head), fields, RESPONSE_FIELDS))
        return fail(client, "502 The glovebox gateway did not answer");

    bool has_body = strcmp(r->method, "HEAD") != 0;
    bool chunked = has_body && !r->old && fields[RESPONSE_CONTENT_LENGTH][0] == '\0';
    return send_head(client, fields, chunked, r->last) &&
           (!has_body || send_body(client, host, chunked)) && !r->last;
}
