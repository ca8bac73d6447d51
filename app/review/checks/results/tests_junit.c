/* JUnit XML, as pytest, Surefire, CTest, Meson and most other runners write it. */
#include <expat.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/checks/results/tests.h"
#include "base/text.h"

/* Expat keeps memory for each open element. Real reports nest a few deep. */
#define MAX_DEPTH 64

enum case_result { RESULT_PASSED, RESULT_SKIPPED, RESULT_FAILED };

struct junit {
    XML_Parser parser;
    struct tests *run;
    unsigned depth;
    unsigned case_depth; /* of the open <testcase>, or 0 */
    struct buf name;
    enum case_result result;
};

static struct span attribute(const char **attributes, const char *name)
{
    for (size_t i = 0; attributes[i] != NULL; i += 2) {
        if (strcmp(attributes[i], name) == 0)
            return span_of(attributes[i + 1]);
    }
    return span_of(NULL);
}

/* pytest reports a module that cannot be imported as one failed test, named after
 * it. To show which change broke it, a module that was imported counts as a pass.
 * The class name is the module's, and then that of any classes. */
static void note_modules(struct tests *run, struct span group)
{
    struct span rest = group;
    for (struct span part; span_take_field(&rest, '.', &part);)
        tests_note(run, span_head(group, (size_t)(part.data - group.data) + part.len), true);
}

static void open_case(struct junit *junit, const char **attributes)
{
    struct span group = text_head(attribute(attributes, "classname"), TESTS_MAX_NAME);
    struct span name = text_head(attribute(attributes, "name"), TESTS_MAX_NAME);
    if (junit->run->runner == RUNNER_PYTEST)
        note_modules(junit->run, group);
    buf_truncate(&junit->name, 0);
    /* CTest repeats the name as the class. */
    bool repeated =
        group.len == name.len && name.len > 0 && memcmp(group.data, name.data, name.len) == 0;
    if (group.len > 0 && !repeated)
        buf_addf(&junit->name, "%.*s::", SPAN_ARG(group));
    buf_add(&junit->name, name);
    junit->case_depth = junit->depth;
    junit->result =
        span_is(attribute(attributes, "status"), "disabled") ? RESULT_SKIPPED : RESULT_PASSED;
}

static void on_start(void *context, const char *tag, const char **attributes)
{
    struct junit *junit = context;
    struct span element = span_of(tag);
    if (++junit->depth > MAX_DEPTH) {
        XML_StopParser(junit->parser, XML_FALSE);
    } else if (junit->case_depth == 0) {
        if (span_is(element, "testcase"))
            open_case(junit, attributes);
        else if (span_is(element, "testsuite") && span_is(attribute(attributes, "name"), "pytest"))
            junit->run->runner = RUNNER_PYTEST;
    } else if (span_is(element, "failure") || span_is(element, "error")) {
        junit->result = RESULT_FAILED;
    } else if (span_is(element, "skipped") && junit->result == RESULT_PASSED) {
        junit->result = RESULT_SKIPPED;
    }
}

static void on_end(void *context, const char *tag)
{
    (void)tag;
    struct junit *junit = context;
    if (junit->depth-- != junit->case_depth)
        return;
    junit->case_depth = 0;
    if (junit->result != RESULT_SKIPPED)
        tests_note(junit->run, buf_span(&junit->name), junit->result == RESULT_PASSED);
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    const struct junit *junit = context;
    XML_StopParser(junit->parser, XML_FALSE);
}

void tests_parse_junit(struct tests *run, struct span xml)
{
    if (xml.len == 0 || xml.len > INT_MAX)
        return;
    struct junit junit = {
        .parser = XML_ParserCreate(NULL),
        .run = run,
        .name = BUF_INIT(3 * TESTS_MAX_NAME),
    };
    if (junit.parser == NULL)
        abort();
    XML_SetUserData(junit.parser, &junit);
    XML_SetElementHandler(junit.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(junit.parser, on_doctype);
    /* A runner that crashed leaves half a report. The cases before the fault count. */
    XML_Parse(junit.parser, xml.data, (int)xml.len, XML_TRUE);
    XML_ParserFree(junit.parser);
    buf_release(&junit.name);
}
