/* diff.h: a change, as parsed from git's output. Immutable once parsed. */
#pragma once

#include "app/protocol/report.h"
#include "base/crypto.h"

struct diff_line {
    char mark;         /* ' ', '+' or '-' */
    uint32_t old_line; /* 0 for an added line */
    uint32_t new_line; /* 0 for a deleted line */
    bool unterminated; /* the file ends here with no newline */
    struct span text;  /* without the mark and the LF */
};

struct diff_hunk {
    uint32_t old_start, old_count;
    uint32_t new_start, new_count;
    struct diff_line *lines;
    size_t line_count;
};

struct diff_file {
    char *path;     /* any bytes but NUL; the old name of a deleted file */
    char *old_path; /* NULL unless renamed */
    enum diff_status status;
    uint32_t old_mode, new_mode;    /* git's; 0 where the file is absent */
    bool binary;                    /* by content or size; never source code */
    bool too_large;                 /* its hunks are past a limit, and left out */
    char patch_id[SHA256_HEX_SIZE]; /* stays the same while the hunks only move */
    size_t additions, deletions;
    struct diff_hunk *hunks; /* with three lines of context, as on GitHub */
    size_t hunk_count;
};

#define DIFF_MODE_SUBMODULE 0160000U
#define DIFF_MODE_SYMLINK 0120000U

struct diff {
    struct diff_file *files;
    size_t file_count;
    char *text; /* what the lines point into */
};

/* Parses `git diff-tree -r -z --raw --patch`. If the text was `cut` short, the
 * files whose patches are missing are marked too_large. */
MUST_USE bool diff_parse(struct span text, bool cut, struct diff **out, struct error *err);
void diff_free(struct diff *diff);
DEFINE_CLEANUP(diff)

const struct diff_file *diff_find(const struct diff *diff, const char *path);

/* True if the new file's lines `first` to `last` lie in one hunk, so that
 * GitHub accepts a comment on them. `file` may be NULL. */
bool diff_covers(const struct diff_file *file, uint32_t first, uint32_t last);

/* The first added line of the file that holds `text`, or 0. */
uint32_t diff_added_line(const struct diff_file *file, const char *text);

/* The files that need another look, given an earlier diff as an object of paths
 * to patch ids, or NULL. The result borrows from `diff`: free only its array. */
struct diff diff_changed_since(const struct diff *diff, const json_t *earlier);

/* Sets the report's `files`. */
void diff_report(const struct diff *diff, struct report *report);
