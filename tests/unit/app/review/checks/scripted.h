/* scripted.h: runs of a check, written as words, and a diff with one removed line. */
#pragma once

#include <ctype.h>
#include <string.h>

#include "app/review/checks/verdict.h"
#include "tests/unit/unit.h"

#define LIMIT_MS (10 * MINUTE_MS)

/* The first letter is the ending: P passes, F fails, N cannot start, T times out, M and D run
 * out of memory and disk, C crashes the VM, V is lost, O is out of time, B is blocked.
 * Each later letter is a test: lower case passes, upper case fails, and after "-" it is
 * skipped. A digit counts passes with no name. A last "." says that the report is whole,
 * "~" that it is cut, and "!" that it is damaged. A ">" says that commands were left. */
static inline void add_run(struct tally *tally, struct span word, int64_t duration_ms)
{
    static const char endings[] = " PFNTMDCVOB";
    const char *state = span_ends(word, ".")   ? "whole"
                        : span_ends(word, "~") ? "cut"
                        : span_ends(word, "!") ? "damaged"
                        : word.len > 1         ? "open"
                                               : "none";
    AUTO_BUF tests = BUF_INIT(KIB);
    int unnamed = 0;
    for (size_t i = 1; i < word.len; i++) {
        unsigned char c = (unsigned char)word.data[i];
        if (isdigit(c))
            unnamed = c - '0';
        else if (isalpha(c))
            buf_addf(&tests, "%c %c\n",
                     word.data[i - 1] == '-' ? 'S'
                     : islower(c)            ? 'P'
                                             : 'F',
                     tolower(c));
    }
    AUTO_FREE char *text = xasprintf("results %s %d 0\n%s", state, unnamed, buf_str(&tests));
    AUTO_TRIAL trial = {
        .ending = (enum ending)(strchr(endings, word.data[0]) - endings),
        .exit_code = word.data[0] != 'P',
        .duration_ms = word.data[0] == 'T' ? LIMIT_MS : duration_ms,
        .output = xstrdup("why"),
        .left_work = span_has_byte(word, '>'),
        .results = results_parse(span_of(text)),
    };
    tally_add(tally, &trial);
}

static inline struct removals *removing(const char *path, const char *removed, const char *added)
{
    struct diff_line lines[] = {{.mark = '-', .text = span_of(removed)},
                                {.mark = '+', .text = span_of(added)}};
    struct diff_hunk hunk = {.lines = lines, .line_count = ARRAY_LEN(lines)};
    AUTO_FREE char *name = xstrdup(path);
    struct diff_file file = {.path = name,
                             .status = removed == NULL ? DIFF_DELETED : DIFF_MODIFIED,
                             .deletions = 1,
                             .hunks = &hunk,
                             .hunk_count = 1};
    return removals_new(&(struct diff){.files = &file, .file_count = 1});
}
