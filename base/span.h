/* span.h: a read-only view of bytes, with checked reads for parsers.
 * A span owns nothing, and may hold NUL bytes or invalid UTF-8. */
#pragma once

#include "base/base.h"

struct span {
    const char *data;
    size_t len;
};

/* For printf's "%.*s". */
#define SPAN_ARG(s) (int)(s).len, (s).len ? (s).data : ""

/* NULL gives the empty span. */
struct span span_of(const char *s);
struct span span_bytes(const void *data, size_t len);

/* A NUL-terminated copy, for the caller to free. */
NONNULL_RESULT char *span_dup(struct span s);

bool span_is(struct span s, const char *text);
bool span_is_nocase(struct span s, const char *text);
bool span_starts(struct span s, const char *prefix);
bool span_ends(struct span s, const char *suffix);
bool span_contains(struct span s, const char *text);
bool span_has_byte(struct span s, char byte);

/* The first or last `len` bytes, or all of s if it is shorter. */
struct span span_head(struct span s, size_t len);
struct span span_tail(struct span s, size_t len);

/* Up to the first `text`, or all of s if it has none. */
struct span span_before(struct span s, const char *text);

/* Without leading and trailing ASCII white space. */
struct span span_trim(struct span s);

/* Each of these consumes from the front of *s, and only on success. */
bool span_skip(struct span *s, const char *prefix);
bool span_take(struct span *s, size_t len, struct span *out);
bool span_take_be32(struct span *s, uint32_t *out);
bool span_take_be64(struct span *s, uint64_t *out);
bool span_take_decimal(struct span *s, uint64_t *out);

/* Takes up to the next `separator`, which is dropped, or all that is left.
 * False only when *s is empty. */
bool span_take_field(struct span *s, char separator, struct span *out);

/* The same for a line that ends in LF or CRLF. */
bool span_take_line(struct span *s, struct span *out);

/* True if all of s is a decimal number of at most `max`. */
bool span_to_number(struct span s, uint64_t max, uint64_t *out);
