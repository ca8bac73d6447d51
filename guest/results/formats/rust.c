/* Rust's test harness: "running N tests", a line for each, the output of those that
 * failed, and "test result:". */
#include <stdlib.h>
#include <string.h>

#include "guest/results/formats/format.h"

#define DOC_LINE " (line "

struct rust_reader {
    struct test_list run;
    bool is_running;
    char *test; /* whose result has not come yet */
    bool in_failures;
    struct detail *failure;
};

/* The mode is no part of the heading of a test's output. */
static struct span without_mode(struct span name)
{
    static const char *const modes[] = {" - should panic", " - compile fail", " - compile"};
    for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
        if (span_ends(name, modes[i]))
            return span_head(name, name.len - strlen(modes[i]));
    }
    return name;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

/* A test in documentation is named after its line, which any edit above it moves.
 * Without that, some share a name, and must not be numbered as they happened to end. */
static void forget_lines(struct test_list *run)
{
    if (run->len == 0 || strstr(run->items[0].name, DOC_LINE) == NULL)
        return;
    qsort(run->items, run->len, sizeof *run->items, by_name);
    for (size_t i = 0; i < run->len; i++) {
        char *name = run->items[i].name;
        name[span_trim(span_before(span_of(name), DOC_LINE)).len] = '\0';
    }
}

static void end_run(struct rust_reader *rust, struct test_list *out)
{
    if (rust->is_running)
        test_list_raise(&rust->run, RESULTS_CUT);
    else if (rust->run.len > 0 && rust->run.state == RESULTS_NONE)
        test_list_raise(&rust->run, RESULTS_OPEN);
    forget_lines(&rust->run);
    test_list_move(out, &rust->run);
    free(rust->test);
    *rust = (struct rust_reader){0};
}

static bool is_start(struct span line)
{
    uint64_t count = 0;
    return span_skip(&line, "running ") && span_take_decimal(&line, &count) &&
           (span_is(line, " tests") || span_is(line, " test"));
}

static bool read_result(struct rust_reader *rust, struct span name, struct span text)
{
    enum mark mark = MARK_PASSED;
    if (span_starts(text, "FAILED"))
        mark = MARK_FAILED;
    else if (span_is(text, "ignored") || span_starts(text, "ignored, "))
        mark = MARK_SKIPPED;
    else if (!span_is(text, "ok") && !span_starts(text, "ok <"))
        return false;
    test_list_add(&rust->run, mark, without_mode(name));
    free(TAKE(rust->test));
    return true;
}

/* What a test prints past the harness comes between the dots and the result. */
static bool read_test(struct rust_reader *rust, struct span line)
{
    if (!span_skip(&line, "test ") || !span_contains(line, " ... "))
        return rust->test != NULL && read_result(rust, span_of(rust->test), line);
    struct span name = span_before(line, " ... ");
    if (read_result(rust, name, line_after(line, " ... ")))
        return true;
    if (rust->is_running)
        line_keep(&rust->test, name);
    return false;
}

static void read_failures(struct rust_reader *rust, struct span line)
{
    if (span_starts(line, "---- ") && span_ends(line, " stdout ----")) {
        struct span name = span_before(line_after(line, "---- "), " stdout ----");
        rust->failure = test_list_explain(&rust->run, name);
    } else if (span_is(line, "failures:") || span_is(line, "stack backtrace:")) {
        rust->failure = NULL;
    } else if (!span_starts(line, "note: run with `RUST_BACKTRACE")) {
        detail_add(rust->failure, line);
    }
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct rust_reader *rust = state;
    /* A failing test's output may hold a whole run. The list of names comes after it. */
    if (span_starts(line, "test result: ") && (rust->failure == NULL || !rust->in_failures)) {
        test_list_close(&rust->run, (struct test_totals){
                                        .passed = line_count_before(line, " passed"),
                                        .failed = line_count_before(line, " failed"),
                                        .skipped = line_count_before(line, " ignored"),
                                    });
        rust->is_running = false;
        end_run(rust, out);
        return true;
    }
    if (rust->in_failures) {
        read_failures(rust, line);
        return true;
    }
    if (is_start(line)) {
        end_run(rust, out);
        rust->is_running = true;
        return true;
    }
    rust->in_failures = rust->is_running && span_is(line, "failures:");
    return rust->in_failures || read_test(rust, line);
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    end_run(state, out);
}

const struct format format_rust = {sizeof(struct rust_reader), read_line, finish, PRODUCER_OTHER};
