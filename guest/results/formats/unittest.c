/* Python's unittest, and Django's runner on top of it. Each failure has a block at the
 * end. Only --verbose names the other tests, as "test_a (m.C.test_a) ... ok". */
#include <stdlib.h>

#include "guest/results/formats/format.h"

#define THICK_RULE "======================================================================"
#define THIN_RULE "----------------------------------------------------------------------"
#define DOTS " ... "

struct unittest_reader {
    struct test_list run;
    char *named;     /* on the last line, if a docstring may follow */
    char *test;      /* whose result may still come */
    enum mark mark;  /* its result so far, or 0 */
    bool is_certain; /* that result had a line to itself */
    bool after_rule;
    bool in_blocks;
    struct detail *failure;
    char *last_failed;
    uint64_t failed; /* tests, however many blocks each has */
    bool has_count;
    uint64_t count;
};

/* The "test_a (m.C.test_a)" that starts the text, or nothing. */
static struct span test_name(struct span text)
{
    struct span rest = text;
    struct span method = {0};
    struct span place = {0};
    bool found = span_take_field(&rest, ' ', &method) && span_skip(&rest, "(") &&
                 span_has_byte(rest, ')') && span_take_field(&rest, ')', &place) &&
                 method.len > 0 && place.len > 0 && !span_has_byte(place, ' ');
    return span_head(text, found ? text.len - rest.len : 0);
}

static void end_test(struct unittest_reader *reader)
{
    if (reader->test != NULL && reader->mark != 0)
        test_list_add(&reader->run, reader->mark, span_of(reader->test));
    free(TAKE(reader->test));
}

/* What the test prints comes between the dots and the result. */
static void read_result(struct unittest_reader *reader, struct span text)
{
    static const struct {
        const char *word;
        enum mark mark;
    } results[] = {
        {"ok", MARK_PASSED},
        {"FAIL", MARK_FAILED},
        {"ERROR", MARK_FAILED},
        {"unexpected success", MARK_FAILED},
        {"expected failure", MARK_SKIPPED},
    };
    /* A later "ERROR" is that of the next class's setUpClass. */
    if (reader->is_certain && !span_is(text, "FAIL"))
        return;
    if (span_starts(text, "skipped '") || span_starts(text, "skipped \"")) {
        reader->mark = MARK_SKIPPED;
        reader->is_certain = true;
    }
    for (size_t i = 0; i < ARRAY_LEN(results); i++) {
        if (span_ends(text, results[i].word)) {
            reader->mark = results[i].mark;
            reader->is_certain = span_is(text, results[i].word);
        }
    }
}

static bool read_verbose(struct unittest_reader *reader, struct span line)
{
    AUTO_FREE char *named = TAKE(reader->named);
    struct span name = test_name(line);
    struct span rest = span_tail(line, line.len - name.len);
    if (name.len > 0 && rest.len == 0) {
        reader->named = span_dup(name);
        return false;
    }
    if (name.len == 0 || !span_starts(rest, " ..."))
        name = span_of(named != NULL && span_contains(line, DOTS) ? named : NULL);

    /* Other programs print "Fetching (x) ... ok" too. */
    bool starts = span_has_byte(line_after(name, "("), '.') || span_starts(line, "Doctest: ");
    if (starts && name.len > 0) {
        end_test(reader);
        reader->test = span_dup(name);
        reader->mark = 0;
        reader->is_certain = false;
        test_list_raise(&reader->run, RESULTS_WHOLE);
    }
    if (reader->test == NULL)
        return false;
    bool is_subtest = span_starts(line, "  ") && span_starts(span_trim(line), reader->test);
    if (is_subtest && (span_ends(line, DOTS "FAIL") || span_ends(line, DOTS "ERROR")))
        read_result(reader, span_of("FAIL"));
    else if (!is_subtest)
        read_result(reader, starts ? line_after(line, DOTS) : line);
    return starts || is_subtest;
}

static bool read_heading(struct unittest_reader *reader, struct span line)
{
    if (!span_skip(&line, "FAIL: ") && !span_skip(&line, "ERROR: ") &&
        !span_skip(&line, "UNEXPECTED SUCCESS: "))
        return false;
    struct span test = test_name(line);
    if (test.len == 0)
        return false;
    end_test(reader);
    bool is_fixture = span_starts(test, "setUp") || span_starts(test, "tearDown");
    if (!is_fixture && (reader->last_failed == NULL || !span_is(test, reader->last_failed)))
        reader->failed++;
    line_keep(&reader->last_failed, test);
    reader->failure = test_list_explain(&reader->run, line);
    reader->in_blocks = true;
    test_list_raise(&reader->run, RESULTS_WHOLE);
    return true;
}

static void end_run(struct unittest_reader *reader, struct test_list *out)
{
    end_test(reader);
    test_list_move(out, &reader->run);
    free(reader->named);
    free(reader->last_failed);
    *reader = (struct unittest_reader){0};
}

/* "OK", or "FAILED (failures=1, skipped=2)". */
static bool read_totals(struct unittest_reader *reader, struct span line, struct test_list *out)
{
    if (!span_starts(line, "OK") && !span_starts(line, "FAILED") &&
        !span_starts(line, "NO TESTS RAN"))
        return false;
    struct test_totals totals = {
        .failed = line_count_after(line, "(failures=") + line_count_after(line, "errors="),
        .skipped =
            line_count_after(line, "skipped=") + line_count_after(line, "expected failures="),
    };
    totals.passed = reader->count - MIN_OF(reader->count, reader->failed + totals.skipped);
    end_test(reader);
    test_list_close(&reader->run, totals);
    end_run(reader, out);
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct unittest_reader *reader = state;
    bool after_rule = reader->after_rule;
    reader->after_rule = span_ends(line, THICK_RULE) || span_ends(line, THIN_RULE);
    if (reader->has_count && read_totals(reader, line, out))
        return true;
    if (after_rule && read_heading(reader, line))
        return true;
    if (after_rule && span_starts(line, "Ran ") && span_contains(line, " test")) {
        reader->has_count = true;
        reader->in_blocks = false;
        reader->count = line_count_after(line, "Ran ");
        return true;
    }
    if (!reader->in_blocks)
        return read_verbose(reader, line);
    if (!reader->after_rule)
        detail_add(reader->failure, line);
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct unittest_reader *reader = state;
    if (reader->run.state != RESULTS_NONE)
        test_list_raise(&reader->run, RESULTS_CUT);
    end_run(reader, out);
}

const struct format format_unittest = {sizeof(struct unittest_reader), read_line, finish,
                                       PRODUCER_OTHER};
