/* change.h: a diff as a model reads it, in pieces that can be dealt into parts.
 * Immutable once made. It borrows the diff. */
#pragma once

#include "app/review/agents/text/file_kind.h"
#include "app/review/config/config.h"

/* A file's numbered diff, a stretch of a long one, or a summary in its place. */
struct piece {
    const struct diff_file *file;
    enum file_kind kind;
    bool summarised;
    bool cut; /* an added line is too long to be shown whole */
    char *text;
    size_t bytes;
    size_t lines;
};

/* The pieces from `first` up to, but not including, `end`. */
struct part {
    size_t first, end;
};

struct change {
    struct piece *pieces; /* code first; none for files that the config ignores */
    size_t piece_count;
    struct part *parts;
    size_t part_count;
};

bool change_ignores(const struct config *config, const struct diff_file *file);

/* No part's text is longer than `part_bytes`, which is 4 KiB or more. */
NONNULL_RESULT struct change *change_new(const struct diff *diff, const struct config *config,
                                         size_t part_bytes);
void change_free(struct change *change);
DEFINE_CLEANUP(change)

/* Adds the pieces of those kinds, a set of enum file_kind. */
void change_add_text(const struct change *change, struct part part, unsigned kinds,
                     struct buf *out);

/* The kinds of file in a part, as a set of enum file_kind. */
unsigned change_kinds(const struct change *change, struct part part);

/* Appends each file's path once. */
void change_list_files(const struct change *change, struct part part, struct strlist *out);

/* Adds a line that names the file and says what happened to it. */
void change_add_heading(struct buf *out, const struct diff_file *file);

/* Lines of one file at head. */
struct places {
    const uint32_t *lines;
    size_t count;
};

/* Adds the rows of a file's diff that are within `reach` rows of a place. */
void change_add_excerpt(struct buf *out, const struct diff_file *file, struct places places,
                        size_t reach);

/* Adds one line of a file in the diff's own layout. `number` may be 0. */
void change_add_line(struct buf *out, uint32_t number, char mark, struct span text);
#define CHANGE_LINE_MAX_BYTES (KIB + 128)
