/* detail.h: a failing test's own output. It starts zeroed, and stays small however
 * much is added: runners put the assertion first or last, so the middle is dropped. */
#pragma once

#include "base/buf.h"

struct detail {
    struct buf text; /* whole lines, fit to print */
};

void detail_release(struct detail *detail);

/* Adds any bytes as whole lines, but for stack frames of the runner and the
 * language's library. Does nothing if `detail` is NULL. */
void detail_add(struct detail *detail, struct span text);

/* Adds all of `from` to `detail`, which may be NULL, and empties `from`. */
void detail_move(struct detail *detail, struct detail *from);

/* Adds it as "> " lines, of at most RESULTS_MAX_DETAIL bytes in all. */
void detail_write(const struct detail *detail, struct buf *out);
