#include "guest/proxy/stream.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "guest/proxy/tls.h"

void stream_close(struct proxy_stream *s)
{
    SSL_free(TAKE(s->tls));
    fd_close(&s->fd);
    buf_release(&s->pending);
}

bool stream_detect_tls(struct proxy_stream *s, const char *host)
{
    unsigned char first = 0;
    if (s->tls != NULL || s->pending.len > 0 || recv(s->fd, &first, 1, MSG_PEEK) != 1)
        return false;
    if (first != SSL3_RT_HANDSHAKE)
        return true;
    s->tls = tls_accept(s->fd, host);
    return s->tls != NULL;
}

static bool fill(struct proxy_stream *s)
{
    char chunk[16 * KIB];
    ssize_t got =
        s->tls != NULL ? SSL_read(s->tls, chunk, sizeof chunk) : read(s->fd, chunk, sizeof chunk);
    if (got <= 0)
        return false;
    buf_add(&s->pending, span_bytes(chunk, (size_t)got));
    return !s->pending.overflowed;
}

bool stream_read_line(struct proxy_stream *s, struct buf *line)
{
    while (!span_has_byte(buf_span(&s->pending), '\n')) {
        if (!fill(s))
            return false;
    }
    struct span rest = buf_span(&s->pending);
    struct span text = {0};
    span_take_line(&rest, &text);
    buf_truncate(line, 0);
    buf_add(line, text);
    buf_consume(&s->pending, s->pending.len - rest.len);
    return !line->overflowed;
}

bool stream_read(struct proxy_stream *s, uint64_t len, struct buf *out)
{
    while (len > 0) {
        if (s->pending.len == 0 && !fill(s))
            return false;
        struct span part = span_head(buf_span(&s->pending), len);
        buf_add(out, part);
        buf_consume(&s->pending, part.len);
        len -= part.len;
    }
    return true;
}

bool stream_write(struct proxy_stream *s, struct span bytes)
{
    struct error err = {0};
    size_t written = 0;
    if (s->tls == NULL)
        return io_write_all(s->fd, bytes, DEADLINE_NEVER, &err);
    return bytes.len == 0 || SSL_write_ex(s->tls, bytes.data, bytes.len, &written) == 1;
}
