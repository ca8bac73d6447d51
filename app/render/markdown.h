/* markdown.h: bytes from anywhere, as Markdown that GitHub shows and does not act on.
 *
 * Escapes are not enough, since GitHub finds mentions, references and URLs in
 * the text that its parser leaves. It does not look inside code, so each word
 * that it might act on goes into a code span. A `limit` is in bytes of input,
 * and a cut is marked. */
#pragma once

#include "base/buf.h"

/* GitHub takes 65,535 bytes. The rest is room for a marker. */
#define MARKDOWN_BODY_MAX_BYTES ((size_t)65000)

/* Adds one line that reads as `text` does. Backticks in pairs make code. */
void markdown_add_text(struct buf *out, struct span text, size_t limit);

/* Adds a code span, on one line. */
void markdown_add_code(struct buf *out, struct span code, size_t limit);

/* Adds a fenced block and a blank line, at the start of a line. `language` is
 * ours, and `limit` at least 128. */
void markdown_add_block(struct buf *out, const char *language, struct span code, size_t limit);

/* True if a block holds exactly these bytes, in its source too. */
bool markdown_block_is_exact(struct span code, size_t limit);

/* A section that opens on a click. The label is ours, never text from outside. */
PRINTF(2, 3) void markdown_open_fold(struct buf *out, const char *label, ...);
void markdown_close_fold(struct buf *out);
