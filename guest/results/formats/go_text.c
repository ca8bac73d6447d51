/* `go test` without -json. Each package ends with a line of its own. Before it come
 * the tests that failed, and with -v all the others. */
#include <stdlib.h>

#include "guest/results/formats/format.h"

struct go_text_reader {
    struct test_list package;
    uint64_t started;
    bool has_ended;
    bool has_crashed;
    struct detail output; /* with -v, what the running test has printed */
    struct detail *failure;
};

/* The tests get the names that they have with -json. */
static void end_package(struct go_text_reader *go, struct span package, struct test_list *out)
{
    struct test_list *tests = &go->package;
    if (go->started > tests->len || go->has_crashed || (tests->len > 0 && !go->has_ended))
        test_list_raise(tests, RESULTS_CUT);
    else if (tests->len > 0 || package.len > 0)
        test_list_raise(tests, RESULTS_WHOLE);
    for (size_t i = 0; package.len > 0 && i < tests->len; i++) {
        AUTO_FREE char *test = tests->items[i].name;
        AUTO_FREE char *name = xasprintf("%.*s::%s", SPAN_ARG(package), test);
        tests->items[i].name = name_fit(span_of(name), RESULTS_MAX_NAME);
    }
    test_list_move(out, tests);
    detail_release(&go->output);
    *go = (struct go_text_reader){0};
}

static bool read_package(struct go_text_reader *go, struct span line, struct test_list *out)
{
    bool passed = span_skip(&line, "ok  \t");
    bool failed = !passed && span_skip(&line, "FAIL\t");
    if (!passed && !failed && !span_skip(&line, "?   \t"))
        return false;
    struct span package = span_before(span_before(line, "\t"), " ");
    if (passed && !span_ends(line, "[no tests to run]"))
        test_list_add(out, MARK_GROUP_PASSED, package);
    if (failed && go->package.named.failed == 0)
        detail_move(test_list_add(out, MARK_GROUP_FAILED, package), &go->output);
    /* A package that exits or panics prints no "FAIL" of its own first. */
    go->has_crashed = failed && !go->has_ended && !span_ends(line, " failed]");
    go->has_ended = true;
    end_package(go, package, out);
    return true;
}

static bool read_result(struct go_text_reader *go, struct span text)
{
    enum mark mark = MARK_FAILED;
    if (span_skip(&text, "--- PASS: "))
        mark = MARK_PASSED;
    else if (span_skip(&text, "--- SKIP: "))
        mark = MARK_SKIPPED;
    else if (!span_skip(&text, "--- FAIL: "))
        return false;
    go->has_ended = false;
    go->failure = test_list_add(&go->package, mark, span_before(text, " "));
    detail_move(go->failure, &go->output);
    return true;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct go_text_reader *go = state;
    struct span text = line;
    size_t indent = line_take_indent(&text);
    if (read_result(go, text) || read_package(go, line, out))
        return true;
    if (span_starts(line, "=== RUN ")) {
        go->started++;
        go->failure = NULL;
        return true;
    }
    if (span_is(line, "PASS") || span_is(line, "FAIL")) {
        go->has_ended = true;
        go->failure = NULL;
    } else if (go->failure != NULL) {
        detail_add(go->failure, line);
        return indent > 0;
    } else if (go->started > 0 && !span_starts(line, "=== ")) {
        detail_add(&go->output, line);
    }
    return false;
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    end_package(state, span_of(NULL), out);
}

const struct format format_go_text = {sizeof(struct go_text_reader), read_line, finish,
                                      PRODUCER_GO};
