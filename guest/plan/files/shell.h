/* shell.h: reads a script far enough to tell what its commands are, and writes scripts. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

#define SHELL_MAX_BYTES (96 * KIB)

/* Takes the next command, up to a line's end, `;` or `&&`. Comments are passed over. */
bool shell_take_command(struct span *script, struct span *command);

/* Takes the next word as it is written, with its quotes. */
bool shell_take_word(struct span *command, struct span *word);

/* A word without its quotes, for the caller to free. */
NONNULL_RESULT char *shell_unquote(struct span word);

/* True if its commands mean the same when each is run by itself: it has no
 * conditions, loops, groups, variables or here-documents. */
bool shell_is_sequence(struct span script);

/* A command's words, unquoted and one space apart, from the program that does the work:
 * "A=b uv run python -m pytest -q" gives "pytest -q". The caller frees it. */
NONNULL_RESULT char *shell_plain(struct span command);

/* fnmatch(), with patterns such as @(a|b). */
bool shell_matches(const char *pattern, const char *plain);

/* True if one of the script's commands starts with this program. */
bool shell_runs(struct span script, struct span program);

/* The command with `option` put in after the first `word`, for the caller to free. */
NONNULL_RESULT char *shell_add_option(const char *command, const char *word, const char *option);

/* The command without the words that fit the pattern, for the caller to free. With `valued`, the
 * word after each goes too. */
NONNULL_RESULT char *shell_remove_option(const char *command, const char *pattern, bool valued);

/* The command, run in a folder with "NAME=value" variables, which may be NULL. */
NONNULL_RESULT char *shell_place(const char *folder, const struct strlist *env,
                                 const char *command);

/* One script for `sh -e`, in which no command sees another's folder. NULL if there are none. */
char *shell_join(const struct strlist *commands);
