/* buf.h: growable bytes with a ceiling.
 *
 * An add that would pass the ceiling adds nothing and marks the buffer as
 * overflowed; so does every add after it. Build the whole text, then ask
 * buf_check() once. The contents are always followed by a NUL byte. */
#pragma once

#include <stdarg.h>

#include "base/span.h"

struct buf {
    char *data; /* NULL until the first add; prefer buf_str() or buf_span() */
    size_t len;
    size_t capacity;
    size_t limit;
    bool overflowed;
};

#define BUF_INIT(ceiling) ((struct buf){.limit = (ceiling)})

/* AUTO_BUF text = BUF_INIT(64 * KIB); */
#define AUTO_BUF __attribute__((cleanup(buf_release))) struct buf

/* Wipes and frees the contents. The buffer stays usable, with its ceiling. */
void buf_release(struct buf *b);

void buf_add(struct buf *b, struct span bytes);
void buf_add_str(struct buf *b, const char *s);
void buf_add_byte(struct buf *b, char byte);
void buf_add_be32(struct buf *b, uint32_t value);
void buf_add_be64(struct buf *b, uint64_t value);
PRINTF(2, 3) void buf_addf(struct buf *b, const char *fmt, ...);
PRINTF(2, 0) void buf_vaddf(struct buf *b, const char *fmt, va_list ap);

/* Adds `len` bytes for the caller to fill, or returns NULL on overflow. */
char *buf_extend(struct buf *b, size_t len);

/* Fails with ERR_TOO_BIG, naming `what`, if any add was refused. */
MUST_USE bool buf_check(const struct buf *b, const char *what, struct error *err);

/* Keeps the first `len` bytes, and forgets an overflow. */
void buf_truncate(struct buf *b, size_t len);

/* Drops the first `len` bytes. */
void buf_consume(struct buf *b, size_t len);

/* Views, valid until the next change. */
NONNULL_RESULT const char *buf_str(const struct buf *b);
struct span buf_span(const struct buf *b);

/* Hands the contents to the caller as a heap string, leaving b empty. */
NONNULL_RESULT char *buf_take(struct buf *b);
