/* stream.h: a client's connection, plain or inside TLS, with buffered reads. */
#pragma once

#include <openssl/ssl.h>

#include "base/buf.h"

struct proxy_stream {
    int fd;
    SSL *tls;           /* NULL while it is plain */
    struct buf pending; /* read, but not yet taken */
};

#define STREAM_INIT(socket) ((struct proxy_stream){.fd = (socket), .pending = BUF_INIT(64 * KIB)})

void stream_close(struct proxy_stream *s);

/* Waits for the client's first byte, and starts TLS if that opens a handshake.
 * `host` is for the certificate of a client that names no server. */
MUST_USE bool stream_detect_tls(struct proxy_stream *s, const char *host);

/* Replaces the contents of `line`, which is left without its line end. */
MUST_USE bool stream_read_line(struct proxy_stream *s, struct buf *line);

/* Appends `len` bytes. If `out` overflows, they are still consumed. */
MUST_USE bool stream_read(struct proxy_stream *s, uint64_t len, struct buf *out);

bool stream_write(struct proxy_stream *s, struct span bytes);
