/* reader.h: the truth about a repository's files.
 * It reads git objects in a VM where no code from the repository ever runs, so
 * neither an install script nor .gitattributes can change what it says.
 * Any thread may call. A `commit` is one of the review's three. */
#pragma once

#include "app/review/context/review.h"
#include "app/review/repo/diff.h"

struct reader;

MUST_USE bool reader_start(const struct review *review, struct reader **out, struct error *err);
void reader_free(struct reader *reader);

/* Appends a file, named from the repository's root. ERR_NOT_FOUND if there is
 * none, ERR_TOO_BIG past out's ceiling, and ERR_INVALID, with a message that
 * says which, for a folder or a path in a submodule. A link gives its target. */
MUST_USE bool reader_read(struct reader *reader, const char *commit, const char *path,
                          struct buf *out, struct error *err);

/* Appends "path:line:text" for each match of an extended regular expression,
 * in the file or folder `path` unless it is NULL, within out's ceiling and with
 * any cut marked. A bad pattern is ERR_INVALID. */
MUST_USE bool reader_search(struct reader *reader, const char *commit, const char *pattern,
                            const char *path, struct buf *out, struct error *err);

/* Appends the path of every file, and of every submodule. Either may be NULL. */
MUST_USE bool reader_list(struct reader *reader, const char *commit, struct strlist *files,
                          struct strlist *submodules, struct error *err);

MUST_USE bool reader_diff(struct reader *reader, const char *from, const char *to,
                          struct diff **out, struct error *err);

/* The same with `context` lines around each change, in place of three. */
MUST_USE bool reader_wide_diff(struct reader *reader, const char *from, const char *to,
                               unsigned context, struct diff **out, struct error *err);

/* Both append the latest commits with their messages, as far as they were fetched and fit
 * within out's ceiling. The oldest that was fetched is marked "grafted". */

/* Those that `to` has and `from` lacks, without merges. */
MUST_USE bool reader_log(struct reader *reader, const char *from, const char *to, struct buf *out,
                         struct error *err);

/* Those that changed a file or a folder, or lines `first` to `last` of a file. A `first`
 * of 0 stands for all of it, and a `last` of 0 for its end. */
MUST_USE bool reader_history(struct reader *reader, const char *commit, const char *path,
                             uint32_t first, uint32_t last, struct buf *out, struct error *err);
