/* pytest names its tests in a report. What it prints tells how many reports there
 * should be, and whether each session ran to its end. */
#include "guest/results/formats/format.h"

struct pytest_reader {
    size_t started, finished;
    size_t depth;  /* tests of pytest's plugins print sessions of their own */
    bool is_quiet; /* a session without a header is under way */
    bool is_quoting;
    bool has_nested;
    bool has_faulted;
    struct test_totals totals;
};

/* The title in "==== title ====", or nothing. */
static struct span heading(struct span line)
{
    if (!span_starts(line, "=") || !span_ends(line, "="))
        return span_of(NULL);
    return span_before(line_after(line, "= "), " =");
}

/* "2 failed, 1 passed in 0.12s", or "no tests ran in 0.01s". */
static bool is_summary(struct span text)
{
    static const char *const words[] = {
        " passed",     " failed",  " skipped",         " error",          " xfailed", " xpassed",
        " deselected", " warning", " tests collected", " test collected", "/"};
    uint64_t number = 0;
    bool counts = span_skip(&text, "no tests ran") || span_skip(&text, "no tests collected");
    if (!counts && span_take_decimal(&text, &number)) {
        for (size_t i = 0; i < ARRAY_LEN(words); i++)
            counts = counts || span_starts(text, words[i]);
    }
    if (!counts)
        return false;
    struct span time = line_after(text, " in ");
    return span_take_decimal(&time, &number) && span_skip(&time, ".") &&
           span_take_decimal(&time, &number) &&
           (span_is(time, "s") || span_starts(time, "s (") || span_is(time, " seconds"));
}

/* "..F.s      [ 50%]" */
static bool is_progress(struct span line)
{
    if (!span_ends(line, "%]"))
        return false;
    struct span letters = span_before(line, " ");
    for (size_t i = 0; i < letters.len; i++) {
        if (!span_has_byte(span_of(".FEsxX"), letters.data[i]))
            return false;
    }
    return letters.len > 0;
}

static void end_session(struct pytest_reader *pytest, struct span summary)
{
    pytest->finished++;
    pytest->is_quiet = false;
    pytest->is_quoting = false;
    pytest->totals.passed += line_count_before(summary, " passed");
    pytest->totals.skipped +=
        line_count_before(summary, " skipped") + line_count_before(summary, " xfailed");
}

static bool read_quiet(struct pytest_reader *pytest, struct span line, struct span title,
                       struct test_list *out)
{
    /* A crash leaves no other sign of a session that has no header. */
    if (!pytest->is_quoting && span_contains(line, "Fatal Python error: "))
        pytest->has_faulted = true;
    if (pytest->has_faulted && span_contains(line, "/_pytest/"))
        test_list_raise(out, RESULTS_CUT);

    bool ends = is_summary(line) || (!pytest->is_quoting && is_summary(title));
    if (!pytest->is_quiet && (ends || is_progress(line))) {
        pytest->is_quiet = true;
        pytest->started++;
    }
    if (ends)
        end_session(pytest, line);
    else if (span_is(title, "FAILURES") || span_is(title, "ERRORS"))
        pytest->is_quoting = pytest->is_quiet;
    else if (span_is(title, "short test summary info")) /* with -qq, nothing else ends it */
        pytest->is_quoting = false;
    return ends || pytest->is_quoting;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct pytest_reader *pytest = state;
    struct span title = heading(line);
    bool is_outermost = pytest->depth + pytest->is_quoting <= 1;
    if (span_is(title, "test session starts")) {
        pytest->started += pytest->depth == 0 && !pytest->is_quoting;
        pytest->has_nested |= pytest->depth > 0;
        pytest->depth++;
        return true;
    }
    if (is_outermost && span_starts(line, "!!!") &&
        (span_contains(line, "! stopping after ") || span_contains(line, "Interrupt") ||
         span_contains(line, ".Exit: ")))
        test_list_raise(out, RESULTS_CUT);
    if (pytest->depth == 0)
        return read_quiet(pytest, line, title, out);
    if (is_summary(title) && --pytest->depth == 0 && is_outermost)
        end_session(pytest, title);
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    const struct pytest_reader *pytest = state;
    if (pytest->finished > 0 && reported->reports == 0)
        test_list_close(out, pytest->totals);
    /* The session after a crash looks like one inside the first. */
    bool is_unclosed = pytest->depth > 0 && pytest->has_nested;
    if (pytest->finished > reported->reports)
        test_list_raise(out, RESULTS_DAMAGED);
    else if (pytest->started > reported->reports || is_unclosed)
        test_list_raise(out, RESULTS_CUT);
}

const struct format format_pytest = {sizeof(struct pytest_reader), read_line, finish,
                                     PRODUCER_PYTEST};
