/* inputs.h: what a command has used of a checkout, and whether a change touches that.
 *
 * As a file, it is records that each end in a NUL: a letter for the uses, then a path from the
 * root. A file that starts with INPUTS_UNKNOWN holds a reason in their place, and any change
 * touches it. */
#pragma once

#include "base/buf.h"

#define INPUTS_UNKNOWN '*'

enum input_use {
    USE_LOOKED = 1, /* asked whether it exists, what it is, or whether it is empty */
    USE_OPENED = 2, /* or ran it, linked to it or changed it */
    USE_LISTED = 4,
    USE_MOVED = 8, /* or removed it, or put a link there: all below it counts too */
};

struct inputs {
    void *paths;         /* a tsearch() tree */
    const char *unknown; /* if the list cannot be trusted: why */
};

/* Learns which paths the checkout has. Of those that it lacks, only the topmost is then noted. */
MUST_USE bool inputs_survey(struct inputs *inputs, const char *root, struct error *err);

/* The root's own path is "". */
void inputs_note(struct inputs *inputs, const char *path, enum input_use use);

void inputs_encode(const struct inputs *inputs, struct buf *out);
void inputs_decode(struct inputs *inputs, struct span bytes);

/* One entry of `git diff-tree -r -t -z --no-renames`. A mode is 0 where there is no such path. */
struct tree_change {
    unsigned modes[2];
    bool empty[2];
    const char *path;
};

MUST_USE bool tree_change_take(struct span *diff, struct tree_change *out);

bool inputs_are_touched(const struct inputs *inputs, const struct tree_change *change);
