#include "base/buf.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buf_release(struct buf *b)
{
    if (b->data != NULL)
        explicit_bzero(b->data, b->len);
    free(b->data);
    *b = BUF_INIT(b->limit);
}

char *buf_extend(struct buf *b, size_t len)
{
    if (b->overflowed || len > b->limit - b->len) {
        b->overflowed = true;
        return NULL;
    }
    size_t need = b->len + len;
    if (b->data == NULL || need > b->capacity) {
        size_t doubled = MAX_OF(b->capacity * 2, 64);
        b->capacity = MAX_OF(need, MIN_OF(doubled, b->limit));
        b->data = xreallocarray(b->data, b->capacity + 1, 1);
    }
    char *added = b->data + b->len;
    b->len = need;
    b->data[need] = '\0';
    return added;
}

void buf_add(struct buf *b, struct span bytes)
{
    char *to = buf_extend(b, bytes.len);
    if (to != NULL && bytes.len > 0)
        memcpy(to, bytes.data, bytes.len);
}

void buf_add_str(struct buf *b, const char *s)
{
    buf_add(b, span_of(s));
}

void buf_add_byte(struct buf *b, char byte)
{
    buf_add(b, span_bytes(&byte, 1));
}

void buf_add_be32(struct buf *b, uint32_t value)
{
    uint32_t big = htobe32(value);
    buf_add(b, span_bytes(&big, sizeof big));
}

void buf_add_be64(struct buf *b, uint64_t value)
{
    uint64_t big = htobe64(value);
    buf_add(b, span_bytes(&big, sizeof big));
}

void buf_vaddf(struct buf *b, const char *fmt, va_list ap)
{
    va_list again;
    va_copy(again, ap);
    int len = vsnprintf(NULL, 0, fmt, ap);
    char *to = len < 0 ? NULL : buf_extend(b, (size_t)len);
    if (to == NULL)
        b->overflowed = true;
    else
        vsnprintf(to, (size_t)len + 1, fmt, again);
    va_end(again);
}

void buf_addf(struct buf *b, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(b, fmt, ap);
    va_end(ap);
}

bool buf_check(const struct buf *b, const char *what, struct error *err)
{
    if (b->overflowed)
        return error_set(err, ERR_TOO_BIG, "%s is larger than %zu bytes", what, b->limit);
    return true;
}

void buf_truncate(struct buf *b, size_t len)
{
    b->overflowed = false;
    if (len < b->len) {
        b->len = len;
        b->data[len] = '\0';
    }
}

void buf_consume(struct buf *b, size_t len)
{
    len = MIN_OF(len, b->len);
    if (len == 0)
        return;
    b->len -= len;
    memmove(b->data, b->data + len, b->len + 1);
}

const char *buf_str(const struct buf *b)
{
    return b->data == NULL ? "" : b->data;
}

struct span buf_span(const struct buf *b)
{
    return span_bytes(b->data, b->len);
}

char *buf_take(struct buf *b)
{
    char *s = b->data == NULL ? xstrdup("") : b->data;
    *b = BUF_INIT(b->limit);
    return s;
}
