/* Jest's default reporter: a line for each file, a block for each failure, and totals.
 * With --verbose, or for a single file, a tree of all its tests comes before the blocks. */
#include <stdlib.h>

#include "guest/results/formats/format.h"

#define SEPARATOR " › "

struct jest_reader {
    struct test_list run;
    char *file;
    bool has_failed;
    struct detail *file_failure;
    bool in_tree;
    struct titles suites;
    bool in_block;
    struct detail *failure;
    bool in_recap;
};

/* "PASS name.js", perhaps with " (5.1 s, 40 MB heap size)". */
static bool read_file(struct jest_reader *jest, struct span line)
{
    /* In colour the word has a space on each side. Vitest's "FAIL" looks the same. */
    bool is_padded = span_skip(&line, " ");
    bool passed = span_skip(&line, "PASS ");
    if (!passed && !span_skip(&line, "FAIL "))
        return false;
    struct span file = span_trim(line);
    if (span_ends(file, ")"))
        file = span_before(file, " (");
    if (!line_is_script(file) || (is_padded && span_contains(file, " > ")))
        return false;
    if (jest->in_recap)
        return true;
    line_keep(&jest->file, file);
    jest->has_failed = !passed;
    jest->file_failure =
        test_list_add(&jest->run, passed ? MARK_GROUP_PASSED : MARK_GROUP_FAILED, file);
    titles_leave(&jest->suites, 0);
    jest->in_tree = true;
    jest->in_block = false;
    return true;
}

static void read_tree(struct jest_reader *jest, struct span text, size_t depth)
{
    enum mark mark = MARK_SKIPPED;
    if (span_skip(&text, "✓ ")) {
        mark = MARK_PASSED;
    } else if (span_skip(&text, "✕ ")) {
        mark = MARK_FAILED;
    } else if (!span_skip(&text, "○ skipped ") && !span_skip(&text, "✎ todo ")) {
        titles_enter(&jest->suites, depth, text);
        return;
    }
    AUTO_BUF name = BUF_INIT(NAME_MAX_RAW);
    buf_addf(&name, "%s" SEPARATOR, jest->file);
    titles_add(&jest->suites, depth, SEPARATOR, &name);
    buf_add(&name, span_ends(text, "s)") ? line_without_time(text) : text);
    test_list_add(&jest->run, mark, buf_span(&name));
}

static void open_block(struct jest_reader *jest, struct span title)
{
    jest->in_tree = false;
    jest->in_block = true;
    jest->failure = NULL;
    if (span_is(title, "Test suite failed to run")) {
        jest->failure = jest->file_failure;
    } else if (jest->has_failed && !span_is(title, "Console") &&
               !span_starts(title, "Cannot log after")) {
        AUTO_FREE char *name = xasprintf("%s" SEPARATOR "%.*s", jest->file, SPAN_ARG(title));
        jest->failure = test_list_explain(&jest->run, span_of(name));
    }
}

static void end_run(struct jest_reader *jest, struct test_list *out)
{
    test_list_move(out, &jest->run);
    titles_leave(&jest->suites, 0);
    free(jest->file);
    *jest = (struct jest_reader){0};
}

static bool read_totals(struct jest_reader *jest, struct span line, struct test_list *out)
{
    /* After --bail, some files are in the total and in no other count. */
    if (span_starts(line, "Test Suites: ")) {
        uint64_t ended = line_count_before(line, " failed") + line_count_before(line, " passed") +
                         line_count_before(line, " skipped");
        if (ended < line_count_before(line, " total"))
            test_list_raise(&jest->run, RESULTS_CUT);
        return true;
    }
    if (span_starts(line, "No tests found, exiting with code ")) {
        test_list_raise(out, RESULTS_WHOLE);
        return true;
    }
    if (!span_starts(line, "Tests:  ") || !span_ends(line, " total"))
        return false;
    test_list_close(&jest->run, (struct test_totals){
                                    .passed = line_count_before(line, " passed"),
                                    .failed = line_count_before(line, " failed"),
                                    .skipped = line_count_before(line, " skipped") +
                                               line_count_before(line, " todo"),
                                });
    end_run(jest, out);
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct jest_reader *jest = state;
    if (read_file(jest, line) || read_totals(jest, line, out))
        return true;
    if (jest->file == NULL)
        return false;
    if (jest->in_recap || span_is(line, "Summary of all failing tests")) {
        jest->in_recap = true;
        return true;
    }
    struct span text = line;
    size_t indent = line_take_indent(&text);
    if (indent == 2 && span_skip(&text, "● ")) {
        open_block(jest, span_trim(text));
    } else if (jest->in_tree && indent >= 2 && text.len > 0 && !span_starts(text, "console.")) {
        read_tree(jest, text, indent / 2 - 1);
    } else if (jest->in_block && (indent >= 4 || text.len == 0)) {
        detail_add(jest->failure, span_tail(line, line.len - MIN_OF(indent, 4)));
    } else {
        jest->in_tree = false;
        jest->in_block = false;
        return false;
    }
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct jest_reader *jest = state;
    if (jest->file != NULL)
        test_list_raise(&jest->run, RESULTS_CUT);
    end_run(jest, out);
}

const struct format format_jest = {sizeof(struct jest_reader), read_line, finish, PRODUCER_JEST};
