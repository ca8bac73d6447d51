/* A report lists the results first, and then each test's class. */
#include "guest/results/formats/trx.h"

#include <stdlib.h>

#include "base/strlist.h"
#include "base/text.h"
#include "guest/results/formats/xml.h"

#define MAX_TEXT (16 * KIB)

struct trx_result {
    char *id;
    char *name;
    enum mark mark;
    struct detail detail;
};

struct trx_reader {
    XML_Parser parser;
    unsigned depth;
    struct trx_result *results;
    size_t count;
    uint64_t failures_seen, failures_declared;
    char *defining; /* the id of the test whose class comes next */
    struct table classes;
    struct strlist class_names; /* which that table points to */
    struct buf text;            /* of the innermost element */
    bool was_aborted;
};

bool trx_is_report(struct span head)
{
    return span_starts(xml_root(head), "TestRun ");
}

static enum mark mark_of(struct span outcome)
{
    if (span_starts(outcome, "Passed") || span_is(outcome, "Warning"))
        return MARK_PASSED;
    if (span_is(outcome, "NotExecuted") || span_is(outcome, "Inconclusive") ||
        span_is(outcome, "Pending"))
        return MARK_SKIPPED;
    return MARK_FAILED;
}

static void add_result(struct trx_reader *reader, const char **attributes)
{
    enum mark mark = mark_of(xml_attribute(attributes, "outcome"));
    reader->failures_seen += mark == MARK_FAILED;
    *ARRAY_PUSH(reader->results, reader->count) = (struct trx_result){
        .id = span_dup(xml_attribute(attributes, "testId")),
        .name = span_dup(text_head(xml_attribute(attributes, "testName"), NAME_MAX_RAW / 2)),
        .mark = mark,
    };
}

/* MSTest may put the assembly's name after the class's. */
static void add_class(struct trx_reader *reader, struct span class)
{
    struct strlist *names = &reader->class_names;
    strlist_add_span(names, text_head(span_before(class, ", "), RESULTS_MAX_NAME));
    const char **kept = table_get(&reader->classes, span_of(reader->defining), sizeof *kept);
    *kept = names->items[names->len - 1];
}

static void on_start(void *context, const char *tag, const char **attributes)
{
    struct trx_reader *reader = context;
    struct span element = span_of(tag);
    buf_truncate(&reader->text, 0);
    if (++reader->depth > XML_MAX_DEPTH)
        XML_StopParser(reader->parser, XML_FALSE);
    else if (span_is(element, "UnitTestResult"))
        add_result(reader, attributes);
    else if (span_is(element, "UnitTest"))
        line_keep(&reader->defining, xml_attribute(attributes, "id"));
    else if (span_is(element, "TestMethod") && reader->defining != NULL)
        add_class(reader, xml_attribute(attributes, "className"));
    else if (span_is(element, "Counters"))
        reader->failures_declared = line_count_after(xml_attribute(attributes, "failed"), "");
}

static void on_text(void *context, const char *text, int len)
{
    struct trx_reader *reader = context;
    buf_add(&reader->text, text_head(span_bytes(text, (size_t)len), MAX_TEXT - reader->text.len));
}

static void on_end(void *context, const char *tag)
{
    struct trx_reader *reader = context;
    struct span element = span_of(tag);
    struct trx_result *last = reader->count == 0 ? NULL : &reader->results[reader->count - 1];
    reader->depth--;
    if (span_is(element, "Text"))
        reader->was_aborted |= span_contains(buf_span(&reader->text), "test run was aborted");
    if ((span_is(element, "Message") || span_is(element, "StackTrace")) && last != NULL &&
        last->mark == MARK_FAILED && reader->failures_seen <= TEST_LIST_MAX_DETAILS)
        detail_add(&last->detail, buf_span(&reader->text));
}

/* xUnit's names start with the class, and NUnit's and MSTest's do not. */
static void list_result(struct trx_reader *reader, struct trx_result *result, struct test_list *out)
{
    const char **class = table_find(&reader->classes, span_of(result->id));
    bool qualifies = class != NULL && !span_starts(span_of(result->name), *class);
    AUTO_FREE char *name =
        qualifies ? xasprintf("%s.%s", *class, result->name) : xstrdup(result->name);
    detail_move(test_list_add(out, result->mark, span_of(name)), &result->detail);
}

void trx_read(struct span xml, struct test_list *out)
{
    struct trx_reader reader = {.text = BUF_INIT(MAX_TEXT)};
    xml_parser_new(&reader.parser);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    bool whole = xml_parse(reader.parser, xml) && reader.failures_seen >= reader.failures_declared;
    test_list_raise(out, whole ? RESULTS_WHOLE : RESULTS_DAMAGED);
    if (reader.was_aborted)
        test_list_raise(out, RESULTS_CUT);
    for (size_t i = 0; i < reader.count; i++) {
        list_result(&reader, &reader.results[i], out);
        free(reader.results[i].id);
        free(reader.results[i].name);
    }
    XML_ParserFree(reader.parser);
    free(reader.results);
    free(reader.defining);
    table_release(&reader.classes);
    strlist_release(&reader.class_names);
    buf_release(&reader.text);
}
