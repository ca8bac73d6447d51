/* Ruby's test-unit: a block between two rules for each failure, and the totals. */
#include "guest/results/formats/format.h"

#define RULE "===================="

struct test_unit_reader {
    struct test_list run;
    bool started;
    bool after_rule;
    bool in_block;
    struct detail *failure;
};

/* "Failure: test_adds(ATest)", perhaps with ": " and a message. */
static bool open_block(struct test_unit_reader *reader, struct span line)
{
    if (!span_skip(&line, "Failure: ") && !span_skip(&line, "Error: "))
        return false;
    struct span name = span_head(line, span_before(line, "):").len + 1);
    reader->failure = test_list_add(&reader->run, MARK_FAILED, name);
    detail_add(reader->failure, span_trim(line_after(line, "):")));
    reader->in_block = true;
    return true;
}

static void end_run(struct test_unit_reader *reader, struct test_list *out)
{
    test_list_move(out, &reader->run);
    *reader = (struct test_unit_reader){0};
}

/* "5 tests, 2 assertions, 1 failures, 1 errors, 1 pendings, 1 omissions, 0 notifications" */
static bool read_totals(struct test_unit_reader *reader, struct span line, struct test_list *out)
{
    struct span rest = line;
    uint64_t count = 0;
    if (!span_take_decimal(&rest, &count) || !span_ends(rest, " notifications"))
        return false;
    struct test_totals totals = {
        .failed = line_count_before(line, " failures") + line_count_before(line, " errors"),
        .skipped = line_count_before(line, " pendings") + line_count_before(line, " omissions"),
    };
    totals.passed = count - MIN_OF(count, totals.failed + totals.skipped);
    test_list_close(&reader->run, totals);
    end_run(reader, out);
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct test_unit_reader *reader = state;
    if (reader->started)
        test_list_raise(&reader->run, RESULTS_CUT);
    end_run(reader, out);
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct test_unit_reader *reader = state;
    if (span_starts(line, "Loaded suite ")) {
        finish(state, NULL, out);
        reader->started = true;
        return true;
    }
    if (!reader->started)
        return false;
    bool after_rule = reader->after_rule;
    reader->after_rule = span_starts(line, RULE);
    reader->in_block &= !reader->after_rule;
    if (reader->after_rule || read_totals(reader, line, out))
        return true;
    if (after_rule && open_block(reader, line))
        return true;
    if (reader->in_block)
        detail_add(reader->failure, line);
    return reader->in_block;
}

const struct format format_test_unit = {sizeof(struct test_unit_reader), read_line, finish,
                                        PRODUCER_OTHER};
