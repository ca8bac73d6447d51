/* supply.h: changes to what an install runs, and to where it downloads from.
 * It reads the diff and the files, never the checkout, and runs nothing. */
#pragma once

#include "app/review/context/review.h"
#include "app/review/repo/diff.h"

struct supply_files {
    /* Appends a file of one side, up to out's ceiling. It may not exist. */
    bool (*read)(void *context, enum side side, const char *path, struct buf *out);
    void *context;
};

/* Appends to the report's findings. False if there was too much to look at, or to list. */
MUST_USE bool supply_review(const struct diff *diff, const struct supply_files *files,
                            struct report *report);
