#include "guest/proxy/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#define LINE_MAX_BYTES (32 * KIB)
#define HEADERS_MAX 200
#define GZIP_WINDOW (MAX_WBITS + 16)

void request_release(struct proxy_request *r)
{
    free(r->method);
    free(r->authority);
    free(r->target);
    strlist_release(&r->headers);
    *r = (struct proxy_request){0};
}

const char *request_header(const struct proxy_request *r, const char *name)
{
    for (size_t i = 0; i < r->headers.len; i++) {
        struct span value = span_of(r->headers.items[i]);
        struct span key;
        if (span_take_field(&value, ':', &key) && span_is_nocase(key, name) && value.len > 0)
            return span_trim(value).data;
    }
    return "";
}

static bool header_is(const struct proxy_request *r, const char *name, const char *value)
{
    return strcasecmp(request_header(r, name), value) == 0;
}

char *request_host(const struct proxy_request *r, uint16_t *port)
{
    struct span rest = span_of(r->authority);
    struct span host = {0};
    bool bracketed = span_skip(&rest, "[");
    span_take_field(&rest, bracketed ? ']' : ':', &host);
    span_skip(&rest, ":");
    uint64_t number = 0;
    *port = span_to_number(rest, UINT16_MAX, &number) ? (uint16_t)number : r->https ? 443 : 80;
    return span_dup(host);
}

/* Up to an empty line. Trailers are read the same way. */
static bool read_headers(struct proxy_stream *s, struct strlist *headers)
{
    AUTO_BUF line = BUF_INIT(LINE_MAX_BYTES);
    while (headers->len < HEADERS_MAX && stream_read_line(s, &line)) {
        if (line.len == 0)
            return true;
        strlist_add_span(headers, span_trim(buf_span(&line)));
    }
    return false;
}

/* A client that knows of the proxy sends the whole URL, and others only its path. */
static void locate(struct proxy_request *r, const char *target, bool inside_tls)
{
    struct span rest = span_of(target);
    r->https = span_skip(&rest, "https://");
    if (r->https || span_skip(&rest, "http://") || strcmp(r->method, "CONNECT") == 0) {
        const char *authority = target + (strlen(target) - rest.len);
        size_t len = strcspn(authority, "/?");
        r->authority = xstrndup(authority, len);
        r->target = xasprintf("%s%s", authority[len] == '/' ? "" : "/", authority + len);
    } else {
        r->https = inside_tls;
        r->authority = xstrdup(request_header(r, "Host"));
        r->target = xstrdup(target);
    }
}

bool request_read_head(struct proxy_stream *s, struct proxy_request *r)
{
    AUTO_BUF line = BUF_INIT(LINE_MAX_BYTES);
    if (!stream_read_line(s, &line))
        return false;
    struct span version = buf_span(&line);
    struct span method, target;
    if (!span_take_field(&version, ' ', &method) || !span_take_field(&version, ' ', &target) ||
        !span_starts(version, "HTTP/1.") || !read_headers(s, &r->headers))
        return false;
    r->method = span_dup(method);
    r->old = span_is(version, "HTTP/1.0");
    r->last = r->old || header_is(r, "Connection", "close");
    AUTO_FREE char *text = span_dup(target);
    locate(r, text, s->tls != NULL);
    return true;
}

static bool read_chunks(struct proxy_stream *s, struct buf *body)
{
    AUTO_BUF line = BUF_INIT(LINE_MAX_BYTES);
    AUTO_STRLIST trailers = {0};
    while (stream_read_line(s, &line) && isxdigit((unsigned char)buf_str(&line)[0])) {
        uint64_t len = strtoull(buf_str(&line), NULL, 16);
        if (len == 0)
            return read_headers(s, &trailers);
        if (!stream_read(s, len, body) || !stream_read_line(s, &line))
            return false;
    }
    return false;
}

static bool read_encoded(struct proxy_stream *s, const struct proxy_request *r, struct buf *body)
{
    if (header_is(r, "Transfer-Encoding", "chunked"))
        return read_chunks(s, body);
    struct span length = span_of(request_header(r, "Content-Length"));
    uint64_t len = 0;
    return length.len == 0 ||
           (span_to_number(length, INT64_MAX, &len) && stream_read(s, len, body));
}

/* Git compresses its longer requests. Undone here, the host needs no inflater. */
static bool gunzip(struct span packed, struct buf *out)
{
    z_stream z = {.next_in = (const Bytef *)packed.data, .avail_in = (uInt)packed.len};
    int status = inflateInit2(&z, GZIP_WINDOW);
    while (status == Z_OK && !out->overflowed) {
        Bytef chunk[16 * KIB];
        z.next_out = chunk;
        z.avail_out = sizeof chunk;
        status = inflate(&z, Z_NO_FLUSH);
        buf_add(out, span_bytes(chunk, sizeof chunk - z.avail_out));
    }
    inflateEnd(&z);
    return status == Z_STREAM_END || out->overflowed;
}

bool request_read_body(struct proxy_stream *s, const struct proxy_request *r, struct buf *body)
{
    if (header_is(r, "Expect", "100-continue") &&
        !stream_write(s, span_of("HTTP/1.1 100 Continue\r\n\r\n")))
        return false;
    if (!header_is(r, "Content-Encoding", "gzip"))
        return read_encoded(s, r, body);
    AUTO_BUF packed = BUF_INIT(body->limit);
    if (!read_encoded(s, r, &packed))
        return false;
    body->overflowed = packed.overflowed;
    return body->overflowed || gunzip(buf_span(&packed), body);
}
