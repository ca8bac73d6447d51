/* line.h: pieces of a line that several runners have in common. */
#pragma once

#include "base/buf.h"

/* Consumes leading spaces, and returns how many there were. */
size_t line_take_indent(struct span *line);

/* What follows the first `text`, or nothing. */
struct span line_after(struct span line, const char *text);

/* Up to the last `text`, or all of the line if it has none. */
struct span line_before_last(struct span line, const char *text);

/* The number that comes just before `words`, as 2 in "1 failed, 2 passed", or 0. */
uint64_t line_count_before(struct span line, const char *words);

/* The number that comes just after `words`, or 0. */
uint64_t line_count_after(struct span line, const char *words);

/* Without an ending such as " (12ms)", " (5.1 s)" or " 3ms". */
struct span line_without_time(struct span line);

/* Without an ending such as " [< 1 ms]" or " (1m 2s 13ms)", between the given brackets. */
struct span line_without_duration(struct span line, const char *opening, const char *closing);

/* Adds the text, with "0x" for each address, as in Ruby's "#<Order:0x00007f3a1c0d9e28>". */
void line_add_without_addresses(struct buf *out, struct span text);

/* Replaces the heap string in *kept with a copy of `text`. */
void line_keep(char **kept, struct span text);

/* The titles of the suites around a test, outermost first. It starts zeroed. */
#define TITLES_MAX_DEPTH 16
struct titles {
    char *at[TITLES_MAX_DEPTH];
};

/* Forgets the titles from `depth` inwards. With 0, it frees them all. */
void titles_leave(struct titles *titles, size_t depth);
void titles_enter(struct titles *titles, size_t depth, struct span title);

/* Adds each title outside `depth`, and `separator` after it. */
void titles_add(const struct titles *titles, size_t depth, const char *separator, struct buf *out);

/* True if the path is that of a JavaScript or TypeScript file. */
bool line_is_script(struct span path);
