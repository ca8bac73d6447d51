#include "guest/results/formats/junit.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "guest/results/formats/trx.h"
#include "guest/results/formats/xml.h"

#define MAX_TEXT_LINE KIB

struct junit_case {
    unsigned depth; /* 0 while none is open */
    struct buf name;
    enum mark mark;
    bool is_module;
    bool was_not_run;
    bool failed_in_teardown;
    struct detail detail;
};

struct junit_reader {
    XML_Parser parser;
    struct test_list *out;
    enum producer producer;
    unsigned depth;
    uint64_t failures_declared, failures_seen;
    struct junit_case test;
    char *last_class;
    char *last_failure;
    unsigned text_depth; /* of the element whose text is kept, or 0 */
    struct buf line;
    char *message; /* of that element, until its text starts */
};

static const struct {
    const char *element, *attribute, *value;
    enum producer producer;
} signatures[] = {
    {"testsuite", "name", "pytest", PRODUCER_PYTEST},
    {"testsuites", "name", "pytest tests", PRODUCER_PYTEST},
    {"testsuites", "name", "jest tests", PRODUCER_JEST},
    {"testsuites", "name", "vitest tests", PRODUCER_VITEST},
    {"testsuites", "name", "Mocha Tests", PRODUCER_MOCHA},
    {"testsuite", "name", "Mocha Tests", PRODUCER_MOCHA},
    {"property", "name", "go.version", PRODUCER_GO},
    {"testsuites", "name", "bun test", PRODUCER_BUN},
    {"testsuite", "name", "rspec", PRODUCER_RSPEC},
};

bool junit_is_report(struct span head)
{
    return span_starts(xml_root(head), "testsuite") || trx_is_report(head);
}

static void note_producer(struct junit_reader *reader, struct span element, const char **attributes)
{
    for (size_t i = 0; reader->producer == PRODUCER_OTHER && i < ARRAY_LEN(signatures); i++) {
        if (span_is(element, signatures[i].element) &&
            span_is(xml_attribute(attributes, signatures[i].attribute), signatures[i].value))
            reader->producer = signatures[i].producer;
    }
}

/* pytest reports a module that cannot be imported as one failed test, named after
 * it. To show which change broke it, a module that was imported counts as a pass.
 * The class name is the module's, and then that of any classes. */
static void note_modules(struct junit_reader *reader, struct span class)
{
    if (reader->last_class != NULL && span_is(class, reader->last_class))
        return;
    line_keep(&reader->last_class, class);
    struct span rest = text_head(class, RESULTS_MAX_NAME);
    for (struct span part; span_take_field(&rest, '.', &part);) {
        size_t len = (size_t)(part.data - class.data) + part.len;
        test_list_add(reader->out, MARK_GROUP_PASSED, span_head(class, len));
    }
}

static void open_case(struct junit_reader *reader, const char **attributes)
{
    struct span class = xml_attribute(attributes, "classname");
    struct span name = xml_attribute(attributes, "name");
    struct span status = xml_attribute(attributes, "status");
    struct junit_case *test = &reader->test;
    *test = (struct junit_case){
        .depth = reader->depth,
        .name = test->name,
        .is_module = reader->producer == PRODUCER_PYTEST && class.len == 0,
        .was_not_run = span_is(status, "notrun"),
    };
    test->mark = test->was_not_run || span_is(status, "disabled") ? MARK_SKIPPED : MARK_PASSED;
    if (reader->producer == PRODUCER_PYTEST)
        note_modules(reader, class);
    if (reader->producer == PRODUCER_OTHER && xml_attribute(attributes, "class").len > 0 &&
        xml_attribute(attributes, "assertions").len > 0)
        reader->producer = PRODUCER_PHPUNIT;

    /* CTest and jest-junit repeat the name as the class, and Vitest does for a whole file. */
    bool repeated = span_is(class, name.data);
    test->is_module |= repeated && reader->producer == PRODUCER_VITEST;
    if (repeated && status.len > 0 && reader->producer == PRODUCER_OTHER)
        reader->producer = PRODUCER_CTEST;
    buf_truncate(&test->name, 0);
    if (class.len > 0 && !repeated) {
        buf_add(&test->name, text_head(class, NAME_MAX_RAW / 4));
        buf_add_str(&test->name, "::");
    }
    buf_add(&test->name, text_head(name, NAME_MAX_RAW / 2));
}

static void close_case(struct junit_reader *reader)
{
    struct junit_case *test = &reader->test;
    struct span name = buf_span(&test->name);
    test->depth = 0;

    /* pytest lists a test twice if it fails, and then its teardown does. */
    if (test->failed_in_teardown && span_is(span_of(reader->last_failure), name.data)) {
        detail_release(&test->detail);
        return;
    }
    if (test->mark == MARK_FAILED)
        line_keep(&reader->last_failure, name);
    if (test->mark == MARK_FAILED && test->is_module)
        test->mark = MARK_GROUP_FAILED;
    detail_move(test_list_add(reader->out, test->mark, name), &test->detail);
}

static void open_text(struct junit_reader *reader, struct span message)
{
    if (reader->out->details >= TEST_LIST_MAX_DETAILS)
        return;
    reader->text_depth = reader->depth;
    line_keep(&reader->message, message);
}

/* Most runners start the text with the message, and it need not come twice. */
static void end_text_line(struct junit_reader *reader, bool is_last)
{
    struct span line = buf_span(&reader->line);
    if (reader->message != NULL && (is_last || span_trim(line).len > 0)) {
        AUTO_FREE char *message = TAKE(reader->message);
        AUTO_FREE char *start = span_dup(span_head(span_before(span_of(message), "\n"), 80));
        if (!span_contains(line, start))
            detail_add(&reader->test.detail, span_of(message));
    }
    detail_add(&reader->test.detail, line);
    buf_truncate(&reader->line, 0);
}

static void on_text(void *context, const char *text, int len)
{
    struct junit_reader *reader = context;
    struct span rest = span_bytes(text, (size_t)len);
    while (reader->text_depth != 0 && rest.len > 0) {
        struct span part = span_before(rest, "\n");
        buf_add(&reader->line, text_head(part, MAX_TEXT_LINE - reader->line.len));
        rest = span_tail(rest, rest.len - part.len);
        if (span_skip(&rest, "\n"))
            end_text_line(reader, false);
    }
}

static bool is_risky(struct span type)
{
    return span_skip(&type, "PHPUnit\\Framework\\") &&
           (span_is(type, "RiskyTestError") || span_is(type, "OutputError") ||
            span_is(type, "UnintentionallyCoveredCodeError"));
}

static void open_in_case(struct junit_reader *reader, struct span element, const char **attributes)
{
    struct junit_case *test = &reader->test;
    struct span message = xml_attribute(attributes, "message");
    bool skipped = span_is(element, "skipped");

    /* CTest writes <skipped> for a test that it could not start, and fails the run. */
    bool not_started = skipped && test->was_not_run && reader->producer == PRODUCER_CTEST &&
                       !span_starts(message, "SKIP_");
    /* PHPUnit 9 writes <error> for a test that asserts nothing, and passes the run. */
    if (reader->producer == PRODUCER_PHPUNIT && span_is(element, "error") &&
        is_risky(xml_attribute(attributes, "type"))) {
        test->mark = test->mark == MARK_PASSED ? MARK_SKIPPED : test->mark;
    } else if (span_is(element, "failure") || span_is(element, "error") || not_started) {
        test->mark = MARK_FAILED;
        test->failed_in_teardown = span_starts(message, "failed on teardown");
        reader->failures_seen++;
        open_text(reader, message);
    } else if (span_starts(element, "flaky") || span_starts(element, "rerun")) {
        reader->failures_seen++;
    } else if (skipped && test->mark == MARK_PASSED) {
        test->mark = MARK_SKIPPED;
    } else if (span_starts(element, "system-") && test->mark == MARK_FAILED &&
               test->detail.text.len < RESULTS_MAX_DETAIL / 8) {
        /* CTest and Meson say no more than "Failed" in the failure itself. */
        open_text(reader, span_of(NULL));
    }
}

static void on_start(void *context, const char *tag, const char **attributes)
{
    struct junit_reader *reader = context;
    struct span element = span_of(tag);
    if (++reader->depth > XML_MAX_DEPTH) {
        XML_StopParser(reader->parser, XML_FALSE);
        return;
    }
    if (reader->test.depth != 0) {
        open_in_case(reader, element, attributes);
        return;
    }
    if (reader->out->len == 0)
        note_producer(reader, element, attributes);
    if (span_is(element, "testcase")) {
        open_case(reader, attributes);
    } else if (span_is(element, "testsuite") && reader->depth <= 2) {
        /* Suites may nest, and then an outer one counts the failures of those inside. */
        uint64_t declared = 0;
        if (span_to_number(xml_attribute(attributes, "failures"), UINT32_MAX, &declared))
            reader->failures_declared =
                MAX_OF(reader->failures_declared, reader->failures_seen + declared);
    }
}

static void on_end(void *context, const char *tag)
{
    (void)tag;
    struct junit_reader *reader = context;
    if (reader->depth == reader->text_depth) {
        end_text_line(reader, true);
        reader->text_depth = 0;
    }
    if (reader->depth-- == reader->test.depth)
        close_case(reader);
}

/* Node ends its report with its totals, as comments. */
static void on_comment(void *context, const char *text)
{
    struct junit_reader *reader = context;
    if (reader->producer == PRODUCER_OTHER && span_starts(span_of(text), " duration_ms "))
        reader->producer = PRODUCER_NODE;
}

enum producer junit_read(struct span xml, struct test_list *out)
{
    struct junit_reader reader = {
        .out = out,
        .test.name = BUF_INIT(NAME_MAX_RAW),
        .line = BUF_INIT(MAX_TEXT_LINE),
    };
    xml_parser_new(&reader.parser);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetCommentHandler(reader.parser, on_comment);
    bool parsed = xml_parse(reader.parser, xml);
    bool whole = parsed && reader.failures_seen >= reader.failures_declared;
    test_list_raise(out, whole ? RESULTS_WHOLE : RESULTS_DAMAGED);

    XML_ParserFree(reader.parser);
    buf_release(&reader.test.name);
    detail_release(&reader.test.detail);
    buf_release(&reader.line);
    free(reader.last_class);
    free(reader.last_failure);
    free(reader.message);
    return reader.producer;
}
