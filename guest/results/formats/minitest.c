/* Minitest, and Rails's runner on top of it: a block for each failure, and the totals.
 * Only --verbose names the other tests, as "ATest#test_adds = 0.00 s = .". */
#include <stdlib.h>

#include "guest/results/formats/format.h"

#define SPEC_PREFIX "#test_"
#define SPEC_DIGITS 4

struct minitest_reader {
    struct test_list run;
    bool started;
    char *running;     /* a test whose result has not come yet */
    enum mark heading; /* of the block whose name is on the next line, or 0 */
    bool in_block;
    struct detail *failure;
    char *last_failed;
};

/* A spec's tests are numbered, as in "test_0002_adds", and a new one shifts the rest. */
static char *steady_name(struct span name)
{
    struct span rest = line_after(name, SPEC_PREFIX);
    struct span digits = {0};
    uint64_t number = 0;
    if (!span_take(&rest, SPEC_DIGITS, &digits) || !span_to_number(digits, UINT32_MAX, &number) ||
        !span_skip(&rest, "_"))
        return span_dup(name);
    return xasprintf("%.*s#%.*s", SPAN_ARG(span_before(name, SPEC_PREFIX)), SPAN_ARG(rest));
}

static enum mark read_heading(struct span line)
{
    uint64_t number = 0;
    line_take_indent(&line);
    if (span_take_decimal(&line, &number) && !span_skip(&line, ") "))
        return 0;
    if (span_is(line, "Skipped:"))
        return MARK_SKIPPED;
    return span_is(line, "Failure:") || span_is(line, "Error:") ? MARK_FAILED : 0;
}

/* "ATest#test_adds [test/a_test.rb:5]:". An error has no place, and one in a
 * test's teardown has a block of its own. */
static void open_block(struct minitest_reader *reader, struct span line, enum mark mark)
{
    line.len -= span_ends(line, ":");
    struct span bare = line_before_last(line, " [");
    bool has_place =
        span_ends(line, "]") && span_has_byte(span_tail(line, line.len - bare.len), ':');
    AUTO_FREE char *name = steady_name(has_place ? bare : line);
    reader->in_block = true;
    if (mark == MARK_FAILED && span_is(span_of(reader->last_failed), name))
        return;
    reader->failure = mark == MARK_FAILED ? test_list_explain(&reader->run, span_of(name)) : NULL;
    /* Specs may share a name once their numbers are gone. */
    line_keep(&reader->last_failed, span_of(span_contains(line, "#test_0") ? "" : name));
}

/* What the test prints comes between its name and its time. */
static bool read_verbose(struct minitest_reader *reader, struct span line)
{
    struct span head = span_head(line, line.len - MIN_OF(line.len, 1));
    bool ends = span_ends(head, " s = ");
    struct span name =
        ends ? line_before_last(span_head(head, head.len - 3), " = ") : span_before(line, " = ");
    if (name.len < line.len && span_contains(name, "#test") && reader->running == NULL)
        reader->running = steady_name(name);
    if (!ends || reader->running == NULL)
        return false;
    AUTO_FREE char *test = TAKE(reader->running);
    enum mark mark = span_ends(line, "S") ? MARK_SKIPPED : MARK_PASSED;
    bool failed = span_ends(line, "F") || span_ends(line, "E");
    test_list_add(&reader->run, failed ? MARK_FAILED : mark, span_of(test));
    return true;
}

static void end_run(struct minitest_reader *reader, struct test_list *out)
{
    test_list_move(out, &reader->run);
    free(reader->running);
    free(reader->last_failed);
    *reader = (struct minitest_reader){0};
}

/* "6 runs, 3 assertions, 2 failures, 1 errors, 1 skips" */
static bool read_totals(struct minitest_reader *reader, struct span line, struct test_list *out)
{
    struct span rest = line;
    uint64_t count = 0;
    if (!span_take_decimal(&rest, &count) || !span_contains(rest, " assertions, ") ||
        !span_contains(rest, " skips"))
        return false;
    struct test_totals totals = {
        .failed = line_count_before(line, " failures") + line_count_before(line, " errors"),
        .skipped = line_count_before(line, " skips"),
    };
    totals.passed = count - MIN_OF(count, totals.failed + totals.skipped);
    test_list_close(&reader->run, totals);
    end_run(reader, out);
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct minitest_reader *reader = state;
    if (reader->started)
        test_list_raise(&reader->run, RESULTS_CUT);
    end_run(reader, out);
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct minitest_reader *reader = state;
    /* The second is that of minitest-reporters, which may follow the first. */
    if (span_contains(line, "--seed ") &&
        (span_starts(line, "Run options: ") || span_contains(line, " with run options "))) {
        if (span_starts(line, "Run options: "))
            finish(state, NULL, out);
        reader->started = true;
        return true;
    }
    if (!reader->started)
        return false;
    if (read_totals(reader, line, out))
        return true;
    if (span_starts(line, "Interrupted. Exiting"))
        test_list_raise(&reader->run, RESULTS_CUT);
    enum mark heading = reader->heading;
    reader->heading = read_heading(line);
    if (heading != 0 && span_has_byte(line, '#')) {
        open_block(reader, line, heading);
        return true;
    }
    /* Rails prints each block as its test ends, and closes it with a command. */
    if (span_starts(line, "bin/rails test ") || span_starts(line, "rails test "))
        reader->in_block = false;
    if (!reader->in_block)
        return read_verbose(reader, line) || reader->heading != 0;
    if (reader->heading == 0)
        detail_add(reader->failure, line);
    return true;
}

const struct format format_minitest = {sizeof(struct minitest_reader), read_line, finish,
                                       PRODUCER_OTHER};
