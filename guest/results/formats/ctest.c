/* CTest: a line for each test, and a summary. What it relays from the tests that fail
 * is their output and no more, whatever results it holds. */
#include "guest/results/formats/format.h"

struct ctest_reader {
    struct test_list run;
    size_t depth; /* a test may run CTest itself */
    struct detail *failure;
};

/* "2/5 Test #2: name ......***Failed    0.01 sec" */
static bool read_result(struct ctest_reader *ctest, struct span text)
{
    uint64_t number = 0;
    if (!span_take_decimal(&text, &number) || !span_skip(&text, "/") ||
        !span_take_decimal(&text, &number) || !span_skip(&text, " Test ") ||
        !span_ends(text, " sec"))
        return false;
    text = line_after(text, ": ");
    struct span name = span_before(text, " ..");
    struct span result = span_tail(text, text.len - name.len);
    enum mark mark = span_contains(result, "   Passed ") ? MARK_PASSED : MARK_FAILED;
    if (span_contains(result, "***Skipped") || span_contains(result, "(Disabled)"))
        mark = MARK_SKIPPED;
    ctest->failure = test_list_add(&ctest->run, mark, name);
    detail_add(ctest->failure, line_after(result, "***"));
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct ctest_reader *ctest = state;
    if (span_starts(line, "Test project /")) {
        ctest->depth++;
        return true;
    }
    if (ctest->depth == 0)
        return false;
    bool ends = span_contains(line, "% tests passed") || span_starts(line, "No tests were found") ||
                span_starts(line, "No test configuration") || span_starts(line, "Total Tests: ");
    if (ends && --ctest->depth == 0) {
        uint64_t failed = line_count_before(line, " tests failed");
        test_list_close(&ctest->run, (struct test_totals){.failed = failed});
        test_list_move(out, &ctest->run);
        ctest->failure = NULL;
    } else if (ctest->depth == 1 && span_starts(span_trim(line), "Start ")) {
        ctest->failure = NULL;
    } else if (ctest->depth > 1 || !read_result(ctest, span_trim(line))) {
        detail_add(ctest->failure, line);
    }
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct ctest_reader *ctest = state;
    if (ctest->depth > 0)
        test_list_raise(out, RESULTS_CUT);
    test_list_move(out, &ctest->run);
}

const struct format format_ctest = {sizeof(struct ctest_reader), read_line, finish, PRODUCER_CTEST};
