/* Vitest: a line for each file, or with the verbose reporter for each test, then a block
 * for each failure, and totals. Under a file it also lists tests that were slow, or that
 * passed beside a failure. Those come and go from run to run, so they are not read. */
#include "guest/results/formats/format.h"

struct vitest_reader {
    struct test_list run;
    bool is_running;
    bool in_failures;
    bool in_suite_failures;
    bool after_heading;
    struct detail *failures[16]; /* tests with the same error share a block */
    size_t failure_count;
};

static void read_result(struct vitest_reader *vitest, struct span text)
{
    enum mark mark = MARK_FAILED;
    if (span_skip(&text, "✓ "))
        mark = MARK_PASSED;
    else if (span_skip(&text, "↓ "))
        mark = MARK_SKIPPED;
    else if (!span_skip(&text, "× ") && !span_skip(&text, "❯ "))
        return;

    bool is_test = span_contains(text, " > ");
    struct span file = span_before(span_before(text, " > "), " (");
    if (!line_is_script(file))
        return;
    if (mark != MARK_SKIPPED && (is_test || mark == MARK_PASSED))
        test_list_add(&vitest->run, mark == MARK_PASSED ? MARK_GROUP_PASSED : MARK_GROUP_FAILED,
                      file);
    if (is_test)
        test_list_add(&vitest->run, mark, mark == MARK_SKIPPED ? text : line_without_time(text));
}

/* "file > suite > test", or "file [ file ]" if it would not load. */
static void read_heading(struct vitest_reader *vitest, struct span name)
{
    if (!vitest->after_heading)
        vitest->failure_count = 0;
    struct span file = span_before(span_before(name, " > "), " [ ");
    struct detail *detail = test_list_add(&vitest->run, MARK_GROUP_FAILED, file);
    if (span_contains(name, " > "))
        detail = vitest->in_suite_failures ? test_list_add(&vitest->run, MARK_GROUP_FAILED, name)
                                           : test_list_explain(&vitest->run, name);
    if (vitest->failure_count < ARRAY_LEN(vitest->failures))
        vitest->failures[vitest->failure_count++] = detail;
}

static void read_failures(struct vitest_reader *vitest, struct span line)
{
    bool is_heading = span_skip(&line, " FAIL ");
    if (is_heading)
        read_heading(vitest, span_trim(line));
    for (size_t i = 0; !is_heading && i < vitest->failure_count; i++)
        detail_add(vitest->failures[i], line);
    vitest->after_heading = is_heading;
}

static void read_rule(struct vitest_reader *vitest, struct span line)
{
    vitest->failure_count = 0;
    if (span_contains(line, " Failed ")) {
        vitest->in_failures = true;
        vitest->in_suite_failures = span_contains(line, " Failed Suites ");
    } else if (span_contains(line, " Unhandled Errors ")) {
        /* They fail the run, though every test may have passed. */
        vitest->in_failures = true;
        vitest->failures[0] =
            test_list_add(&vitest->run, MARK_GROUP_FAILED, span_of("Unhandled errors"));
        vitest->failure_count = 1;
    }
}

static void end_run(struct vitest_reader *vitest, struct test_list *out)
{
    if (vitest->is_running)
        test_list_raise(&vitest->run, RESULTS_CUT);
    test_list_move(out, &vitest->run);
    *vitest = (struct vitest_reader){0};
}

/* "Tests  2 failed | 3 passed (6)". Those that never ran are only in the brackets. */
static void read_totals(struct vitest_reader *vitest, struct span line, struct test_list *out)
{
    struct test_totals totals = {
        .passed = line_count_before(line, " passed"),
        .failed = line_count_before(line, " failed"),
        .skipped = line_count_before(line, " skipped") + line_count_before(line, " todo") +
                   line_count_before(line, " expected fail"),
    };
    test_list_close(&vitest->run, totals);
    vitest->is_running =
        totals.passed + totals.failed + totals.skipped < line_count_after(line, "(");
    end_run(vitest, out);
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct vitest_reader *vitest = state;
    if (span_starts(line, " RUN  v")) {
        end_run(vitest, out);
        vitest->is_running = true;
    } else if (!vitest->is_running) {
        return false;
    } else if (span_starts(line, "      Tests  ") || span_starts(line, "No test files found")) {
        read_totals(vitest, line, out);
    } else if (span_starts(line, "⎯") || span_starts(line, " Test Files  ")) {
        read_rule(vitest, line);
    } else if (vitest->in_failures) {
        read_failures(vitest, line);
    } else if (line_take_indent(&line) == 1) {
        read_result(vitest, line);
    }
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    end_run(state, out);
}

const struct format format_vitest = {sizeof(struct vitest_reader), read_line, finish,
                                     PRODUCER_VITEST};
