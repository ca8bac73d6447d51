#include "guest/results/echo.h"

#include <stdlib.h>

#include "guest/results/formats/go_event.h"
#include "sandbox/wire/results.h"

#define MAX_HELD (8 * MIB)

/* A check that times out is killed without warning. */
#define HOLD_MS (5 * SECOND_MS)

struct echo_test {
    struct buf output;
    bool is_listed;
};

void echo_init(struct echo *echo)
{
    *echo = (struct echo){
        .shown = BUF_INIT(2 * MAX_HELD),
        .line = BUF_INIT(GO_EVENT_MAX + ECHO_MAX_ADD),
        .name = BUF_INIT(2 * GO_EVENT_MAX),
        .due = DEADLINE_NEVER,
    };
}

static void let_go(struct echo *echo, struct echo_test *test, struct span shown)
{
    buf_add(&echo->shown, shown);
    echo->held -= test->output.len;
    buf_release(&test->output);
    echo->due = DEADLINE_NEVER;
}

void echo_flush(struct echo *echo)
{
    for (size_t i = 0; i < echo->count; i++)
        let_go(echo, echo->tests[i], buf_span(&echo->tests[i]->output));
    free(TAKE(echo->tests));
    echo->count = 0;
    echo->due = DEADLINE_NEVER;
    table_release(&echo->by_name);
}

static struct echo_test *test_of(struct echo *echo, const struct go_event *event)
{
    buf_truncate(&echo->name, 0);
    go_event_add_name(&echo->name, event);
    struct echo_test *test = table_get(&echo->by_name, buf_span(&echo->name), sizeof *test);
    if (!test->is_listed) {
        *test = (struct echo_test){.output = BUF_INIT(2 * MAX_HELD), .is_listed = true};
        *ARRAY_PUSH(echo->tests, echo->count) = test;
    }
    return test;
}

/* The events have the "--- FAIL" line after the test's output, and `go test` before. */
static void show_failure(struct echo *echo, struct span output)
{
    struct span line = {0};
    if (span_starts(output, "=== RUN"))
        span_take_line(&output, &line);
    struct span logged = span_before(output, "--- FAIL: ");
    struct span rest = span_tail(output, output.len - logged.len);
    if (span_take_line(&rest, &line))
        buf_addf(&echo->shown, "%.*s\n", SPAN_ARG(line));
    buf_add(&echo->shown, logged);
    buf_add(&echo->shown, rest);
}

/* The "=== RUN" line is held too, to name a test that never ends. */
static void add_test_event(struct echo *echo, const struct go_event *event)
{
    bool ends = go_event_is_result(event);
    bool is_framing = span_starts(event->output, "=== ") && !span_starts(event->output, "=== RUN");
    if (!ends && (event->output.len == 0 || is_framing))
        return;
    struct echo_test *test = test_of(echo, event);
    echo->held -= test->output.len;
    go_event_add_text(&test->output, event->output);
    echo->held += test->output.len;

    if (span_is(event->action, "fail"))
        show_failure(echo, buf_span(&test->output));
    if (ends)
        let_go(echo, test, span_of(NULL));
    bool is_idle = echo->held == 0 && echo->count > 1000;
    if (is_idle || echo->held > MAX_HELD || echo->count > RESULTS_MAX_TESTS)
        echo_flush(echo);
}

static void add_package_event(struct echo *echo, const struct go_event *event)
{
    /* A test that crashed its package has no result to wait for. */
    if (span_starts(event->output, "FAIL\\t"))
        echo_flush(echo);
    if (!span_is(event->output, "PASS\\n"))
        go_event_add_text(&echo->shown, event->output);
}

static void end_line(struct echo *echo)
{
    struct go_event event;
    if (!go_event_parse(buf_span(&echo->line), &event))
        buf_add(&echo->shown, buf_span(&echo->line));
    else if (event.test.len > 0)
        add_test_event(echo, &event);
    else
        add_package_event(echo, &event);
    buf_truncate(&echo->line, 0);
}

void echo_add(struct echo *echo, struct span bytes)
{
    while (bytes.len > 0) {
        struct span part = span_head(bytes, span_before(bytes, "\n").len + 1);
        bytes = span_tail(bytes, bytes.len - part.len);
        bool ends = span_ends(part, "\n");
        if (echo->in_other_line || (echo->line.len == 0 && !span_starts(part, "{"))) {
            buf_add(&echo->shown, part);
            echo->in_other_line = !ends;
            continue;
        }
        buf_add(&echo->line, part);
        if (ends || echo->line.len > GO_EVENT_MAX) {
            end_line(echo);
            echo->in_other_line = !ends;
        }
    }
    if (echo->held > 0 && echo->due.at_ms == DEADLINE_NEVER.at_ms)
        echo->due = deadline_in(HOLD_MS);
}

void echo_finish(struct echo *echo)
{
    end_line(echo);
    echo_flush(echo);
}

void echo_release(struct echo *echo)
{
    echo_flush(echo);
    buf_release(&echo->shown);
    buf_release(&echo->line);
    buf_release(&echo->name);
}
