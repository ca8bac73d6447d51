/* PHPUnit: a letter for each test, numbered blocks under headings such as "There were 2
 * failures:", and the totals. Only its JUnit report names the tests that pass. */
#include "guest/results/formats/format.h"

struct phpunit_reader {
    struct test_list run;
    bool started;
    bool is_old; /* before version 10, a test with a warning had not passed */
    bool has_letters;
    bool is_complete; /* the letters reached 100% */
    bool in_failures;
    uint64_t blocks; /* under the current heading */
    struct detail *failure;
    uint64_t failed; /* by the totals of all runs */
    bool has_unnamed_failures;
};

static bool is_letters(struct span line)
{
    for (size_t i = 0; i < line.len; i++) {
        if (!span_has_byte(span_of(".FESIRWDN"), line.data[i]))
            return false;
    }
    return line.len > 0;
}

/* A data set's values follow its name, and may differ from run to run. */
static struct span without_values(struct span name)
{
    struct span set = line_after(name, " with data set ");
    struct span label = span_before(set, span_starts(set, "\"") ? "\" (" : " (");
    if (label.len == set.len)
        return name;
    return span_head(name, name.len - set.len + label.len + span_starts(set, "\""));
}

static bool read_block(struct phpunit_reader *reader, struct span line)
{
    if ((span_starts(line, "There was 1 ") || span_starts(line, "There were ")) &&
        span_ends(line, ":")) {
        reader->in_failures = !span_contains(line, " PHPUnit ") &&
                              (span_contains(line, " failure") || span_contains(line, " error"));
        reader->blocks = 0;
        reader->failure = NULL;
        return true;
    }
    if (span_is(line, "--") || span_is(line, "FAILURES!") || span_is(line, "ERRORS!"))
        reader->failure = NULL;
    if (!reader->in_failures)
        return false;
    struct span name = line;
    uint64_t number = 0;
    if (span_take_decimal(&name, &number) && number == reader->blocks + 1 &&
        span_skip(&name, ") ")) {
        reader->blocks++;
        reader->failure = test_list_add(&reader->run, MARK_FAILED, without_values(name));
    } else {
        detail_add(reader->failure, line);
    }
    return true;
}

static void end_run(struct phpunit_reader *reader, struct test_list *out)
{
    test_list_move(out, &reader->run);
    *reader = (struct phpunit_reader){.failed = reader->failed,
                                      .has_unnamed_failures = reader->has_unnamed_failures};
}

/* "OK (5 tests, 9 assertions)", or "Tests: 7, Assertions: 4, Errors: 1, Skipped: 1." */
static bool read_totals(struct phpunit_reader *reader, struct span line, struct test_list *out)
{
    bool is_ok = span_starts(line, "OK (") && span_contains(line, " assertion");
    if (!is_ok && !span_starts(line, "No tests executed!") &&
        !(span_starts(line, "Tests: ") && span_contains(line, ", Assertions: ")))
        return false;
    uint64_t count = line_count_after(line, is_ok ? "OK (" : "Tests: ");
    uint64_t failed = line_count_after(line, ", Errors: ") + line_count_after(line, ", Failures: ");
    struct test_totals totals = {.skipped = line_count_after(line, ", Skipped: ") +
                                            line_count_after(line, ", Incomplete: ")};
    if (reader->is_old)
        totals.skipped +=
            line_count_after(line, ", Risky: ") + line_count_after(line, ", Warnings: ");
    totals.passed = count - MIN_OF(count, failed + totals.skipped);
    test_list_close(&reader->run, totals);
    reader->failed += failed;
    reader->has_unnamed_failures |= failed > reader->run.named.failed;
    /* As after --stop-on-failure. */
    if (failed > 0 && reader->has_letters && !reader->is_complete)
        test_list_raise(&reader->run, RESULTS_CUT);
    end_run(reader, out);
    return true;
}

static void cut_short(struct phpunit_reader *reader, struct test_list *out)
{
    if (reader->started)
        test_list_raise(&reader->run, RESULTS_CUT);
    end_run(reader, out);
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct phpunit_reader *reader = state;
    if (span_contains(line, "PHPUnit ") && span_contains(line, " by Sebastian Bergmann")) {
        /* `phpunit --version` prints only this line. */
        reader->started = reader->has_letters;
        cut_short(reader, out);
        reader->started = true;
        reader->is_old = line_count_after(line, "PHPUnit ") < 10;
        return true;
    }
    if (!reader->started)
        return false;
    if (read_totals(reader, line, out) || read_block(reader, line))
        return true;
    reader->has_letters |= is_letters(span_before(line, " "));
    reader->is_complete |= span_ends(line, " (100%)");
    return false;
}

/* With --testdox the blocks have another form, and only a report names the failures. */
static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    struct phpunit_reader *reader = state;
    cut_short(reader, out);
    if (reader->has_unnamed_failures && reported->failed < reader->failed)
        test_list_raise(out, RESULTS_DAMAGED);
}

const struct format format_phpunit = {sizeof(struct phpunit_reader), read_line, finish,
                                      PRODUCER_PHPUNIT};
