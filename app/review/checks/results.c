#include "app/review/checks/results.h"

#include <string.h>

#include "base/text.h"

#define MAX_UNNAMED 1000000000
#define MAX_OUTPUT_BYTES (4 * MIB)

struct parser {
    struct results results;
    struct buf output; /* of the last test */
    size_t output_bytes;
};

static bool take_number(struct span *line, int64_t *out)
{
    struct span word;
    uint64_t number = 0;
    if (!span_take_field(line, ' ', &word) || !span_to_number(word, MAX_UNNAMED, &number))
        return false;
    *out = (int64_t)number;
    return true;
}

static bool parse_heading(struct span line, struct results *results)
{
    struct span state;
    if (!span_skip(&line, "results ") || !span_take_field(&line, ' ', &state) ||
        !take_number(&line, &results->unnamed) || !take_number(&line, &results->skipped))
        return false;
    results->ran = results->unnamed;
    for (results->state = 0; results->state < RESULTS_STATE_COUNT; results->state++) {
        if (span_is(state, results_state_names[results->state]))
            return line.len == 0;
    }
    return false;
}

static struct test *last_test(struct parser *parser)
{
    struct tests *tests = &parser->results.tests;
    return tests->count == 0 ? NULL : &tests->items[tests->count - 1];
}

static void end_output(struct parser *parser)
{
    struct test *test = last_test(parser);
    parser->output_bytes += parser->output.len;
    if (test != NULL && parser->output.len > 0 && parser->output_bytes <= MAX_OUTPUT_BYTES)
        test->output = span_dup(buf_span(&parser->output));
    buf_truncate(&parser->output, 0);
}

static bool parse_output(struct parser *parser, struct span text)
{
    const struct test *test = last_test(parser);
    if (test == NULL || test->failures == 0)
        return false;
    if (parser->output.len < RESULTS_MAX_DETAIL) {
        text_add_printable(&parser->output, text_head(text, RESULTS_MAX_DETAIL));
        buf_add_byte(&parser->output, '\n');
    }
    return true;
}

static bool parse_test(struct parser *parser, char letter, struct span name)
{
    struct results *results = &parser->results;
    if (letter == '\0' || strchr("PFSpf", letter) == NULL ||
        results->tests.count == RESULTS_MAX_TESTS)
        return false;
    if (name.len == 0 || name.len > RESULTS_MAX_NAME || text_has_control(name) ||
        !text_is_utf8(name))
        return false;

    end_output(parser);
    struct test *test = ARRAY_PUSH(results->tests.items, results->tests.count);
    *test = (struct test){
        .name = span_dup(name),
        .passes = letter == 'P' || letter == 'p',
        .failures = letter == 'F' || letter == 'f',
        .skips = letter == 'S',
        .is_group = letter == 'p' || letter == 'f',
    };
    results->ran += letter == 'P' || letter == 'F';
    results->skipped += test->skips;
    results->has_groups |= test->is_group;
    results->any_failed |= test->failures > 0;
    return true;
}

static bool parse(struct parser *parser, struct span text)
{
    struct span line;
    if (!span_ends(text, "\n") || !span_take_field(&text, '\n', &line) ||
        !parse_heading(line, &parser->results))
        return false;
    while (span_take_field(&text, '\n', &line)) {
        struct span letter;
        if (!span_take(&line, 1, &letter) || !(span_skip(&line, " ") || line.len == 0))
            return false;
        if (!(span_is(letter, ">") ? parse_output(parser, line)
                                   : parse_test(parser, letter.data[0], line)))
            return false;
    }
    end_output(parser);
    return tests_sort(&parser->results.tests);
}

struct results results_parse(struct span text)
{
    struct parser parser = {.output = BUF_INIT(4 * RESULTS_MAX_DETAIL + 1)};
    bool sound = parse(&parser, text);
    buf_release(&parser.output);
    if (sound)
        return parser.results;
    tests_release(&parser.results.tests);
    return (struct results){.state = RESULTS_DAMAGED};
}
