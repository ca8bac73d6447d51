/* text.h: turning bytes from outside into text that is safe to keep or show. */
#pragma once

#include "base/buf.h"

bool text_is_utf8(struct span s);

/* True if s holds an ASCII control byte, such as NUL, CR or LF. */
bool text_has_control(struct span s);

/* True if s is not empty and has only ASCII letters, digits and `extra`. */
bool text_is_name(struct span s, const char *extra);

/* True for a git object's full id, SHA-1 or SHA-256, in lower case. */
bool text_is_git_id(struct span s);

/* Without a leading UTF-8 byte order mark. */
struct span text_skip_bom(struct span s);

/* At most `len` bytes from either end, never splitting a UTF-8 character. */
struct span text_head(struct span s, size_t len);
struct span text_tail(struct span s, size_t len);

/* Adds s as valid UTF-8: NUL and stray bytes become U+FFFD. */
void text_add_utf8(struct buf *out, struct span s);

/* The same, and fit for a terminal or a page: escape sequences are dropped, CR
 * and CRLF become LF, and other controls but tab become U+FFFD, as do the
 * characters that reorder text. */
void text_add_printable(struct buf *out, struct span s);

/* The same, with line ends turned into spaces. */
void text_add_line(struct buf *out, struct span s);

/* Adds s, or its head and tail around a line that says how much was cut. Adds
 * at most `limit` bytes, which must be 128 or more. */
void text_add_clipped(struct buf *out, struct span s, size_t limit);

/* Percent-encodes all but unreserved characters and those in `keep`. */
void text_add_url_escaped(struct buf *out, struct span s, const char *keep);

/* Adds s as one word for a POSIX shell. */
void text_add_shell_word(struct buf *out, struct span s);

void text_add_hex(struct buf *out, struct span bytes);

/* The name in a NULL-terminated list that `word` is most likely a slip for, or
 * NULL if none is close. */
const char *text_nearest(const char *word, const char *const *names);
