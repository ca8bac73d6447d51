/* functions.h: the functions that a change touches, in any language.
 * Blocks are known by their indentation and definitions by their look, so either may be
 * wrong. That costs a model some context, and hides no changed line from it. */
#pragma once

#include "app/review/repo/diff.h"

/* The longest block that is shown whole, and so the context that a `wide` diff needs. */
#define FUNCTIONS_MAX_LINES 120

struct widened {
    struct diff diff;
    size_t added_lines;
};

/* `scope`, with each hunk of code grown to the outermost block around it that has at most
 * `max_lines`, and with the first line of any larger one. `wide` is the same change with more
 * context, or NULL. The result borrows from both. */
NONNULL_RESULT struct widened *widened_new(const struct diff *scope, const struct diff *wide,
                                           size_t max_lines);
void widened_free(struct widened *widened);
DEFINE_CLEANUP(widened)

/* Appends, once each, the names of the functions that the file changes or deletes. */
void functions_list_changed(const struct diff_file *file, struct strlist *names);

/* The name that the line defines as a function, or nothing. */
struct span functions_name_in(struct span line);

/* Whether that word is in the text, and not as a part of a longer one. */
bool functions_is_named(struct span text, const char *name);
