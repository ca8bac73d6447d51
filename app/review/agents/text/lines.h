/* lines.h: a file's text by line number, counted from 1. */
#pragma once

#include "base/buf.h"

uint32_t lines_count(struct span text);

/* Lines `first` to `last`, with their line ends. Empty past the end. */
struct span lines_range(struct span text, uint32_t first, uint32_t last);

/* True if they differ in nothing but the kind of line end, or a final one. */
bool lines_equal(struct span a, struct span b);

/* Adds the text with those lines replaced, as GitHub applies a suggestion. The
 * new lines end the way the old ones did. */
void lines_replace(struct buf *out, struct span text, uint32_t first, uint32_t last,
                   struct span replacement);
