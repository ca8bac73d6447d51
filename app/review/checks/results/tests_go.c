/* The events of `go test -json`, one JSON object on each line. */
#include <stdlib.h>

#include "app/review/checks/results/tests.h"
#include "base/text.h"

/* Go splits long output over events, so a longer line is not one of its own. */
#define MAX_EVENT_BYTES (32 * KIB)

static json_t *parse_event(struct span line)
{
    AUTO_JSON event = NULL;
    struct error ignored = {0};
    if (!span_starts(line, "{\"") || line.len > MAX_EVENT_BYTES ||
        !json_parse(line, &event, &ignored) || json_str_at(event, "Action") == NULL)
        return NULL;
    return TAKE(event);
}

static char *event_name(const json_t *event)
{
    struct span package = json_span_at(event, "Package");
    struct span test = json_span_at(event, "Test");
    AUTO_BUF name = BUF_INIT(3 * MAX_EVENT_BYTES);
    text_add_line(&name, package);
    if (test.len > 0) {
        buf_add_str(&name, "::");
        text_add_line(&name, test);
    }
    return span_dup(text_head(buf_span(&name), TESTS_MAX_NAME));
}

/* A package counts as a test when no test of its own explains its result: that
 * is how a compile error or a crash shows. */
static void note_event(struct tests *run, struct tests *explained, const json_t *event)
{
    bool passed = json_is_at(event, "Action", "pass");
    if (!passed && !json_is_at(event, "Action", "fail"))
        return;
    AUTO_FREE char *name = event_name(event);
    bool is_test = json_span_at(event, "Test").len > 0;
    if (is_test && !passed)
        tests_note(explained, json_span_at(event, "Package"), false);
    if (is_test || tests_count(explained, name).failures == 0)
        tests_note(run, span_of(name), passed);
}

/* Tests that never ended, as after a panic, keep their output too. */
static void add_plain(const struct tests *run, struct span line, struct buf *plain)
{
    AUTO_JSON event = parse_event(line);
    if (event == NULL) {
        buf_add(plain, line);
        buf_add_byte(plain, '\n');
        return;
    }
    AUTO_FREE char *name = event_name(event);
    struct span text = json_span_at(event, "Output");
    bool is_test = json_span_at(event, "Test").len > 0;
    if (!is_test || (tests_count(run, name).passes == 0 && !span_starts(text, "=== ")))
        buf_add(plain, text);
}

bool tests_parse_go(struct tests *run, struct span output, struct buf *plain)
{
    AUTO_TESTS explained = {0};
    bool found = false;
    struct span rest = output;
    for (struct span line; span_take_line(&rest, &line);) {
        AUTO_JSON event = parse_event(line);
        if (json_str_at(event, "Package") == NULL)
            continue;
        found = true;
        note_event(run, &explained, event);
    }
    if (!found)
        return false;
    run->runner = RUNNER_GO;
    for (struct span line; span_take_line(&output, &line);)
        add_plain(run, line, plain);
    return true;
}
