/* `bun test`: each file's name, a line for each of its tests, and the totals. A failure's
 * output comes before its line. A long run lists again those that did not pass. */
#include <stdlib.h>

#include "guest/results/formats/format.h"

struct bun_reader {
    struct test_list run;
    bool started;
    char *file;
    bool in_error; /* one outside any test, such as an import that fails */
    bool file_failed;
    struct detail output; /* since the last test */
    struct detail error;
    struct detail *failure;
    bool in_recap;
    struct test_totals totals;
    uint64_t errors;
};

static void end_file(struct bun_reader *bun)
{
    if (bun->in_error)
        detail_move(&bun->error, &bun->output);
    if (bun->file != NULL) {
        enum mark mark = bun->file_failed ? MARK_GROUP_FAILED : MARK_GROUP_PASSED;
        detail_move(test_list_add(&bun->run, mark, span_of(bun->file)), &bun->error);
    }
    free(TAKE(bun->file));
    detail_release(&bun->output);
    detail_release(&bun->error);
    bun->in_error = false;
    bun->file_failed = false;
}

static bool read_result(struct bun_reader *bun, struct span line)
{
    static const struct {
        const char *start;
        enum mark mark;
    } results[] = {
        {"(pass) ", MARK_PASSED},  {"(fail) ", MARK_FAILED}, {"(skip) ", MARK_SKIPPED},
        {"(todo) ", MARK_SKIPPED}, {"✓ ", MARK_PASSED},      {"✗ ", MARK_FAILED},
        {"» ", MARK_SKIPPED},      {"✎ ", MARK_SKIPPED},
    };
    size_t i = 0;
    while (i < ARRAY_LEN(results) && !span_skip(&line, results[i].start))
        i++;
    if (i == ARRAY_LEN(results))
        return false;
    AUTO_FREE char *name =
        xasprintf("%s > %.*s", bun->file, SPAN_ARG(line_without_duration(line, " [", "]")));
    bun->failure = test_list_add(&bun->run, results[i].mark, span_of(name));
    detail_move(bun->in_error ? &bun->error : bun->failure, &bun->output);
    bun->in_error = false;
    return true;
}

/* " 22 pass", or "3 tests failed:". */
static bool read_count(struct bun_reader *bun, struct span line)
{
    uint64_t count = 0;
    bool indented = line_take_indent(&line) > 0;
    if (!span_take_decimal(&line, &count))
        return false;
    if (!indented) {
        bun->in_recap |= span_is(line, " tests failed:") || span_is(line, " tests skipped:") ||
                         span_is(line, " tests todo:");
        return bun->in_recap;
    }
    if (span_is(line, " pass"))
        bun->totals = (struct test_totals){.passed = count};
    else if (span_is(line, " fail"))
        bun->totals.failed = count;
    else if (span_is(line, " skip") || span_is(line, " todo"))
        bun->totals.skipped += count;
    else if (span_is(line, " error") || span_is(line, " errors"))
        bun->errors = count;
    else
        return span_is(line, " expect() calls");
    return true;
}

static void end_run(struct bun_reader *bun, struct test_list *out)
{
    end_file(bun);
    test_list_move(out, &bun->run);
    *bun = (struct bun_reader){0};
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct bun_reader *bun = state;
    if (bun->started)
        test_list_raise(&bun->run, RESULTS_CUT);
    end_run(bun, out);
}

static bool is_last(struct span line)
{
    return (span_starts(line, "Ran ") && span_contains(line, " across ")) ||
           span_starts(line, "No tests found!") ||
           span_starts(line, "The following filters did not match any test files");
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct bun_reader *bun = state;
    if (span_starts(line, "bun test v")) {
        finish(state, NULL, out);
        bun->started = true;
        return true;
    }
    if (span_starts(line, "Bailed out after ") && out->state != RESULTS_NONE)
        test_list_raise(out, RESULTS_CUT);
    if (!bun->started)
        return false;
    struct span path = span_head(line, line.len - span_ends(line, ":"));
    if (is_last(line)) {
        /* A file that cannot be loaded is counted as a failed test too. */
        bun->totals.failed -= MIN_OF(bun->totals.failed, bun->errors);
        test_list_close(&bun->run, bun->totals);
        end_run(bun, out);
    } else if (read_count(bun, line) || bun->in_recap) {
        return true;
    } else if (path.len < line.len && line_is_script(path) && !span_starts(path, " ")) {
        end_file(bun);
        bun->file = span_dup(path);
    } else if (span_is(line, "# Unhandled error between tests")) {
        bun->in_error = true;
        bun->file_failed = true;
    } else if (span_starts(line, "  ^ ")) {
        detail_add(bun->failure, span_trim(line));
    } else if (bun->file != NULL && !read_result(bun, line) && !span_starts(line, "-----")) {
        detail_add(&bun->output, line);
    }
    return true;
}

const struct format format_bun = {sizeof(struct bun_reader), read_line, finish, PRODUCER_BUN};
