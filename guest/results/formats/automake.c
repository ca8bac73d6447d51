/* Automake's "PASS: name" lines, which many scripts print too, and its summary. */
#include "guest/results/formats/format.h"

struct automake_reader {
    struct test_list run;
    struct test_list errors; /* "ERROR: " starts many lines, so these wait for the summary */
    struct test_list skips;
    bool in_logs;
    struct detail log;
    bool in_summary;
    struct test_totals totals;
};

static bool read_result(struct automake_reader *reader, struct span line)
{
    if (span_skip(&line, "PASS: ")) {
        test_list_add(&reader->run, MARK_PASSED, line);
    } else if (span_skip(&line, "FAIL: ") || span_skip(&line, "XPASS: ")) {
        test_list_add(&reader->run, MARK_FAILED, line);
    } else if (span_skip(&line, "XFAIL: ")) {
        test_list_add(&reader->run, MARK_SKIPPED, line);
    } else if (span_skip(&line, "SKIP: ")) {
        test_list_add(&reader->skips, MARK_SKIPPED, line);
    } else {
        if (span_skip(&line, "ERROR: ") && reader->errors.len < TEST_LIST_MAX_DETAILS)
            test_list_add(&reader->errors, MARK_FAILED, line);
        return false;
    }
    return true;
}

/* With VERBOSE set, the logs of failed tests come before the summary. Each has an
 * underlined heading, and ends with "FAIL name (exit status: 1)". */
static void read_log(struct automake_reader *reader, struct span line)
{
    if (span_starts(line, "====")) {
        detail_release(&reader->log);
        return;
    }
    detail_add(&reader->log, line);
    struct span name = span_before(line_after(line, " "), " (exit status: ");
    if (!span_contains(line, " (exit status: "))
        return;
    if (span_starts(line, "FAIL ") || span_starts(line, "XPASS "))
        detail_move(test_list_explain(&reader->run, name), &reader->log);
    else if (span_starts(line, "ERROR "))
        detail_move(test_list_explain(&reader->errors, name), &reader->log);
}

static void end_run(struct automake_reader *reader, struct test_list *out)
{
    test_list_move(out, &reader->run);
    test_list_release(&reader->errors);
    test_list_release(&reader->skips);
    detail_release(&reader->log);
    *reader = (struct automake_reader){0};
}

static void read_summary(struct automake_reader *reader, struct span line, struct test_list *out)
{
    struct test_totals *totals = &reader->totals;
    totals->passed += line_count_after(line, "# PASS:");
    totals->skipped += line_count_after(line, "# SKIP:") + line_count_after(line, "# XFAIL:");
    totals->failed += line_count_after(line, "# FAIL:") + line_count_after(line, "# XPASS:");
    if (!span_starts(line, "# ERROR:"))
        return;
    uint64_t errors = line_count_after(line, "# ERROR:");
    totals->failed += errors;
    if (errors > 0)
        test_list_move(&reader->run, &reader->errors);
    test_list_move(&reader->run, &reader->skips);
    test_list_close(&reader->run, *totals);
    end_run(reader, out);
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct automake_reader *reader = state;
    if (span_starts(line, "Testsuite summary")) {
        reader->in_logs = false;
        reader->in_summary = true;
    } else if (reader->in_logs) {
        read_log(reader, line);
    } else if (reader->in_summary && span_starts(line, "# ")) {
        read_summary(reader, line, out);
    } else if (span_is(line, ".. contents:: :depth: 2")) {
        reader->in_logs = reader->run.len + reader->errors.len > 0;
    } else {
        return read_result(reader, line);
    }
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct automake_reader *reader = state;
    if (reader->run.len > 0) {
        test_list_raise(&reader->run, RESULTS_OPEN);
        test_list_move(&reader->run, &reader->skips);
    }
    end_run(reader, out);
}

const struct format format_automake = {sizeof(struct automake_reader), read_line, finish,
                                       PRODUCER_OTHER};
