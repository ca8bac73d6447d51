/* `dotnet test` with VSTest: a block for each failure, and a summary for each assembly.
 * Assemblies run side by side and their lines mix, so all of them are read as one run. */
#include "guest/results/formats/format.h"

struct vstest_reader {
    struct test_list run;
    uint64_t started, ended;
    struct test_totals totals;
    bool in_totals; /* as a verbose logger prints them, on a line each */
    bool in_block;
    struct detail *failure;
    bool has_build_error;
};

static bool read_result(struct vstest_reader *reader, struct span line)
{
    enum mark mark = MARK_SKIPPED;
    if (span_skip(&line, "  Failed "))
        mark = MARK_FAILED;
    else if (span_skip(&line, "  Passed "))
        mark = MARK_PASSED;
    else if (!span_skip(&line, "  Skipped "))
        return false;
    reader->failure = test_list_add(&reader->run, mark, line_without_duration(line, " [", "]"));
    reader->in_block = mark == MARK_FAILED;
    return true;
}

/* "Failed!  - Failed:     1, Passed:     1, Skipped:     1, Total:     3, Duration: ..." */
static bool read_totals(struct vstest_reader *reader, struct span line)
{
    struct span text = span_trim(line);
    bool is_summary = span_contains(line, " - Failed: ") && span_contains(line, ", Total: ");
    bool is_part =
        reader->in_totals && (span_starts(text, "Passed: ") || span_starts(text, "Failed: ") ||
                              span_starts(text, "Skipped: "));
    bool is_heading = span_starts(line, "Total tests: ");
    reader->in_totals = is_part || is_heading;
    if (is_summary || is_part) {
        reader->totals.passed += line_count_after(line, "Passed:");
        reader->totals.failed += line_count_after(line, "Failed:");
        reader->totals.skipped += line_count_after(line, "Skipped:");
    }
    bool ends = is_summary || is_heading || span_starts(line, "No test is available in ") ||
                span_starts(line, "No test matches ");
    reader->ended += ends;
    return ends || is_part;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    (void)out;
    struct vstest_reader *reader = state;
    reader->has_build_error |= span_ends(line, "]") && span_contains(line, ": error ") &&
                               span_contains(line, "proj") && !reader->in_block;
    bool starts = span_starts(line, "Test run for ") && span_contains(line, ",Version=v");
    reader->started += starts;
    if (reader->started == 0)
        return false;
    bool aborted = span_starts(line, "Test Run Aborted") ||
                   span_starts(line, "The active test run was aborted");
    if (aborted)
        test_list_raise(&reader->run, RESULTS_CUT);
    if (starts || aborted || read_totals(reader, line) || span_starts(line, "Results File: ")) {
        reader->in_block = false;
        return true;
    }
    if (reader->ended < reader->started && read_result(reader, line))
        return true;
    if (reader->in_block)
        detail_add(reader->failure, line);
    return reader->in_block;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    struct vstest_reader *reader = state;
    if (reader->started == 0)
        return;
    /* A quiet logger names no test, and then only the reports do. */
    if (reported->failed >= reader->totals.failed)
        reader->totals.failed = 0;
    test_list_close(&reader->run, reader->totals);
    if (reader->ended < reader->started || reader->has_build_error)
        test_list_raise(&reader->run, RESULTS_CUT);
    test_list_move(out, &reader->run);
}

const struct format format_vstest = {sizeof(struct vstest_reader), read_line, finish,
                                     PRODUCER_DOTNET};
