#include "base/span.h"

#include <string.h>
#include <strings.h>

struct span span_of(const char *s)
{
    return span_bytes(s, s == NULL ? 0 : strlen(s));
}

struct span span_bytes(const void *data, size_t len)
{
    return (struct span){data == NULL ? "" : data, len};
}

char *span_dup(struct span s)
{
    char *copy = xcalloc(s.len + 1, 1);
    if (s.len > 0)
        memcpy(copy, s.data, s.len);
    return copy;
}

bool span_is(struct span s, const char *text)
{
    return s.len == strlen(text) && span_starts(s, text);
}

bool span_is_nocase(struct span s, const char *text)
{
    return s.len == strlen(text) && (s.len == 0 || strncasecmp(s.data, text, s.len) == 0);
}

bool span_starts(struct span s, const char *prefix)
{
    size_t len = strlen(prefix);
    return len == 0 || (s.len >= len && memcmp(s.data, prefix, len) == 0);
}

bool span_ends(struct span s, const char *suffix)
{
    return span_is(span_tail(s, strlen(suffix)), suffix);
}

bool span_contains(struct span s, const char *text)
{
    return *text == '\0' || (s.len > 0 && memmem(s.data, s.len, text, strlen(text)) != NULL);
}

struct span span_before(struct span s, const char *text)
{
    const char *at = s.len == 0 ? NULL : memmem(s.data, s.len, text, strlen(text));
    return at == NULL ? s : span_head(s, (size_t)(at - s.data));
}

bool span_has_byte(struct span s, char byte)
{
    return s.len > 0 && memchr(s.data, byte, s.len) != NULL;
}

struct span span_head(struct span s, size_t len)
{
    return span_bytes(s.data, MIN_OF(s.len, len));
}

struct span span_tail(struct span s, size_t len)
{
    return s.len <= len ? s : span_bytes(s.data + (s.len - len), len);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct span span_trim(struct span s)
{
    while (s.len > 0 && is_space(s.data[0]))
        s = span_tail(s, s.len - 1);
    while (s.len > 0 && is_space(s.data[s.len - 1]))
        s.len--;
    return s;
}

bool span_skip(struct span *s, const char *prefix)
{
    struct span skipped;
    return span_starts(*s, prefix) && span_take(s, strlen(prefix), &skipped);
}

bool span_take(struct span *s, size_t len, struct span *out)
{
    if (s->len < len)
        return false;
    *out = span_head(*s, len);
    *s = span_tail(*s, s->len - len);
    return true;
}

static bool take_big_endian(struct span *s, size_t width, uint64_t *out)
{
    struct span bytes;
    if (!span_take(s, width, &bytes))
        return false;
    *out = 0;
    for (size_t i = 0; i < bytes.len; i++)
        *out = *out << 8 | (unsigned char)bytes.data[i];
    return true;
}

bool span_take_be32(struct span *s, uint32_t *out)
{
    uint64_t value = 0;
    if (!take_big_endian(s, sizeof *out, &value))
        return false;
    *out = (uint32_t)value;
    return true;
}

bool span_take_be64(struct span *s, uint64_t *out)
{
    return take_big_endian(s, sizeof *out, out);
}

bool span_take_decimal(struct span *s, uint64_t *out)
{
    uint64_t value = 0;
    size_t len = 0;
    for (; len < s->len && s->data[len] >= '0' && s->data[len] <= '9'; len++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(s->data[len] - '0'), &value))
            return false;
    }
    if (len == 0)
        return false;
    *s = span_tail(*s, s->len - len);
    *out = value;
    return true;
}

bool span_take_field(struct span *s, char separator, struct span *out)
{
    if (s->len == 0)
        return false;
    const char *end = memchr(s->data, separator, s->len);
    struct span field = end == NULL ? *s : span_head(*s, (size_t)(end - s->data));
    *s = span_tail(*s, end == NULL ? 0 : s->len - field.len - 1);
    *out = field;
    return true;
}

bool span_take_line(struct span *s, struct span *out)
{
    if (!span_take_field(s, '\n', out))
        return false;
    if (span_ends(*out, "\r"))
        out->len--;
    return true;
}

bool span_to_number(struct span s, uint64_t max, uint64_t *out)
{
    uint64_t value = 0;
    if (!span_take_decimal(&s, &value) || s.len > 0 || value > max)
        return false;
    *out = value;
    return true;
}
