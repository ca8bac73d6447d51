/* RSpec: a numbered block for each failure, and then the totals. Every built-in formatter
 * prints those. Nothing marks a run's start, so only its totals show that there was one. */
#include "guest/results/formats/format.h"

struct rspec_reader {
    struct test_list run;
    bool is_past_examples;
    bool ends_in_failure; /* the last line of its progress is one's */
    bool in_failures;
    bool in_block;
    struct detail *failure;
    bool expects_totals;
};

static bool read_heading(struct rspec_reader *rspec, struct span line)
{
    if (span_skip(&line, "An error occurred while loading ") && span_ends(line, ".")) {
        rspec->failure =
            test_list_add(&rspec->run, MARK_GROUP_FAILED, span_head(line, line.len - 1));
        return false;
    }
    uint64_t number = 0;
    if (!rspec->in_failures || !span_skip(&line, "  ") || !span_take_decimal(&line, &number) ||
        number != rspec->run.named.failed + 1 || !span_skip(&line, ") "))
        return false;
    AUTO_BUF name = BUF_INIT(NAME_MAX_RAW);
    line_add_without_addresses(&name, line);
    rspec->failure = test_list_add(&rspec->run, MARK_FAILED, buf_span(&name));
    rspec->in_block = true;
    return true;
}

/* "7 examples, 5 failures, 1 pending, 1 error occurred outside of examples" */
static bool read_totals(struct rspec_reader *rspec, struct span line, struct test_list *out)
{
    struct span rest = line;
    uint64_t count = 0;
    if (!span_take_decimal(&rest, &count) || !span_starts(rest, " example") ||
        !span_contains(rest, " failure"))
        return false;
    struct test_totals totals = {.failed = line_count_before(line, " failure"),
                                 .skipped = line_count_before(line, " pending")};
    totals.passed = count - MIN_OF(count, totals.failed + totals.skipped);
    test_list_close(&rspec->run, totals);
    /* Nothing says that it stopped for --fail-fast, which .rspec may set. */
    if (span_ends(line, " outside of examples") || (totals.failed == 1 && rspec->ends_in_failure))
        test_list_raise(&rspec->run, RESULTS_CUT);
    test_list_move(out, &rspec->run);
    *rspec = (struct rspec_reader){0};
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct rspec_reader *rspec = state;
    if (rspec->expects_totals && read_totals(rspec, line, out))
        return true;
    rspec->expects_totals = span_starts(line, "Finished in ");
    rspec->is_past_examples |= span_is(line, "Failures:") || span_starts(line, "Pending:");
    if (!rspec->is_past_examples && line.len > 0)
        rspec->ends_in_failure = span_is(line, "F") || span_ends(line, ".F") ||
                                 span_ends(line, "*F") || span_ends(line, "(FAILED - 1)");
    if (span_is(line, "Failures:")) {
        test_list_drop(&rspec->run, MARK_FAILED);
        rspec->in_failures = true;
        rspec->in_block = false;
        rspec->failure = NULL;
        return false;
    }
    if (read_heading(rspec, line))
        return true;
    if (rspec->in_block && line.len > 0 && !span_starts(line, "   ")) {
        rspec->in_block = false;
        rspec->failure = NULL;
    }
    if (rspec->in_block)
        span_skip(&line, "     ");
    if (!rspec->expects_totals && !span_starts(line, "An error occurred "))
        detail_add(rspec->failure, line);
    return rspec->in_block;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported, (void)out;
    struct rspec_reader *rspec = state;
    test_list_release(&rspec->run);
}

const struct format format_rspec = {sizeof(struct rspec_reader), read_line, finish, PRODUCER_RSPEC};
