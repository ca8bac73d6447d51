/* Microsoft.Testing.Platform, under `dotnet test` or by itself: a block for each failure, and
 * the totals on a line each. Its lines are plain words, so only the totals show a run. */
#include "guest/results/formats/format.h"

struct platform_reader {
    struct test_list run;
    bool started;
    struct detail *failure;
    bool in_totals;
    struct test_totals totals;
};

/* "failed Adds (1s 13ms)" */
static bool read_result(struct platform_reader *reader, struct span line)
{
    enum mark mark = MARK_FAILED;
    if (span_skip(&line, "passed "))
        mark = MARK_PASSED;
    else if (!span_skip(&line, "failed "))
        return false;
    struct span name = line_without_duration(line, " (", ")");
    if (name.len == line.len)
        return false;
    reader->failure = test_list_add(&reader->run, mark, name);
    return true;
}

static void read_count(struct platform_reader *reader, struct span line, struct test_list *out)
{
    reader->totals.passed += line_count_after(line, "  succeeded: ");
    reader->totals.failed += line_count_after(line, "  failed: ");
    /* An assembly that crashed, or could not be started. */
    if (line_count_after(line, "  error: ") > 0)
        test_list_raise(&reader->run, RESULTS_CUT);
    if (!span_starts(line, "  skipped: "))
        return;
    reader->totals.skipped = line_count_after(line, "  skipped: ");
    test_list_close(&reader->run, reader->totals);
    test_list_move(out, &reader->run);
    *reader = (struct platform_reader){0};
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct platform_reader *reader = state;
    reader->started |= span_starts(line, "Running tests from /");
    if (span_starts(line, "Test run summary: ")) {
        reader->in_totals = true;
        if (span_starts(line, "Test run summary: Aborted"))
            test_list_raise(&reader->run, RESULTS_CUT);
        return true;
    }
    if (reader->in_totals) {
        read_count(reader, line, out);
        return true;
    }
    if (read_result(reader, line))
        return reader->started;
    if (!span_skip(&line, "  "))
        reader->failure = NULL;
    detail_add(reader->failure, line);
    return reader->started && reader->failure != NULL;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct platform_reader *reader = state;
    test_list_raise(&reader->run, RESULTS_CUT);
    if (reader->started || reader->in_totals)
        test_list_move(out, &reader->run);
    test_list_release(&reader->run);
}

const struct format format_testing_platform = {sizeof(struct platform_reader), read_line, finish,
                                               PRODUCER_DOTNET};
