/* `go test -json`. The events of tests and packages that run at once are mixed. */
#include <stdlib.h>

#include "guest/results/formats/format.h"
#include "guest/results/formats/go_event.h"

/* A test or a package. */
struct go_unit {
    char *name;
    bool is_test;
    bool is_running;
    bool is_paused;
    bool has_panicked;
    bool has_failed_test;
    struct detail output;
};

struct go_json_reader {
    struct table by_name;
    struct go_unit **units;
    size_t count;
    struct buf text;
    struct detail compiler; /* what it printed since the last build that failed */
    struct detail build_failure;
};

static struct go_unit *unit_of(struct go_json_reader *go, const struct go_event *event)
{
    buf_truncate(&go->text, 0);
    go_event_add_name(&go->text, event);
    struct go_unit *unit = table_get(&go->by_name, buf_span(&go->text), sizeof *unit);
    if (unit->name == NULL) {
        unit->name = span_dup(buf_span(&go->text));
        unit->is_test = event->test.len > 0;
        *ARRAY_PUSH(go->units, go->count) = unit;
    }
    return unit;
}

static struct span text_of(struct go_json_reader *go, const struct go_event *event)
{
    buf_truncate(&go->text, 0);
    go_event_add_text(&go->text, event->output);
    return buf_span(&go->text);
}

static void read_output(struct go_json_reader *go, const struct go_event *event)
{
    struct span escaped = span_trim(event->output);
    if (span_starts(escaped, "=== ") || span_starts(escaped, "--- PASS: ") ||
        span_starts(escaped, "--- FAIL: "))
        return;
    struct go_unit *unit = unit_of(go, event);
    if (span_starts(event->output, "panic: ") || span_starts(event->output, "fatal error: "))
        unit->has_panicked = true;
    if (span_ends(escaped, " failed]\\n"))
        detail_move(&unit->output, &go->build_failure);
    detail_add(&unit->output, text_of(go, event));
}

/* A package is listed as failed only when no test of its own explains that: this is
 * how a compile error or a crash shows. */
static void read_result(struct go_json_reader *go, const struct go_event *event,
                        struct test_list *out)
{
    struct go_unit *unit = unit_of(go, event);
    struct span name = span_of(unit->name);
    bool passed = span_is(event->action, "pass");
    bool failed = span_is(event->action, "fail");
    struct detail *detail = NULL;
    if (unit->is_test)
        detail = test_list_add(out,
                               passed   ? MARK_PASSED
                               : failed ? MARK_FAILED
                                        : MARK_SKIPPED,
                               name);
    else if (passed || (failed && !unit->has_failed_test))
        detail = test_list_add(out, passed ? MARK_GROUP_PASSED : MARK_GROUP_FAILED, name);
    detail_move(detail, &unit->output);

    /* A panic ends the package, and the tests after it never start. */
    test_list_raise(out, failed && unit->has_panicked ? RESULTS_CUT : RESULTS_WHOLE);
    *unit = (struct go_unit){.name = unit->name, .is_test = unit->is_test};
    if (unit->is_test && failed)
        unit_of(go, &(struct go_event){.package = event->package})->has_failed_test = true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct go_json_reader *go = state;
    struct go_event event;
    if (!go_event_parse(line, &event))
        return false;
    go->text.limit = 4 * GO_EVENT_MAX;
    if (go->count > 2 * (size_t)RESULTS_MAX_TESTS) {
        test_list_raise(out, RESULTS_DAMAGED);
    } else if (span_is(event.action, "output")) {
        read_output(go, &event);
    } else if (go_event_is_result(&event)) {
        read_result(go, &event, out);
    } else if (span_is(event.action, "run") || span_is(event.action, "start")) {
        /* A benchmark that passes has no event to say so. */
        unit_of(go, &event)->is_running = !span_starts(event.test, "Benchmark");
    } else if (span_is(event.action, "pause") || span_is(event.action, "cont")) {
        unit_of(go, &event)->is_paused = span_is(event.action, "pause");
    } else if (span_is(event.action, "build-output")) {
        detail_add(&go->compiler, text_of(go, &event));
    } else if (span_is(event.action, "build-fail")) {
        detail_move(&go->build_failure, &go->compiler);
    }
    return true;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct go_json_reader *go = state;
    for (size_t i = 0; i < go->count; i++) {
        struct go_unit *unit = go->units[i];
        if (unit->is_running)
            test_list_raise(out, RESULTS_CUT);
        if (unit->is_running && unit->is_test && !unit->is_paused)
            detail_move(test_list_add(out, MARK_FAILED, span_of(unit->name)), &unit->output);
        detail_release(&unit->output);
        free(unit->name);
    }
    free(go->units);
    table_release(&go->by_name);
    buf_release(&go->text);
    detail_release(&go->compiler);
    detail_release(&go->build_failure);
}

const struct format format_go_json = {sizeof(struct go_json_reader), read_line, finish,
                                      PRODUCER_GO};
