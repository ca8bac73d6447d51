/* prose.h: a model's Markdown, with all that could do harm taken out. */
#pragma once

#include "base/buf.h"

/* cmark-gfm is quadratic on some inputs. At this size the worst of them take a
 * fraction of a second, so no child process with a deadline is needed. */
#define PROSE_MAX_BYTES (16 * KIB)

/* Adds the first `limit` bytes of `markdown` as a quote and a blank line, at
 * the start of a line. Paragraphs, lists and code are kept. Links, images and
 * HTML become text. Bold type and headings are dropped: they are how our own
 * labels look. */
void prose_add_quote(struct buf *out, struct span markdown, size_t limit);
