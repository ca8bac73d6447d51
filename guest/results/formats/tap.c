/* The Test Anything Protocol, as node --test, tape, Bats and Perl print it.
 * One output may hold many streams, each with its plan first or last. */
#include <inttypes.h>
#include <stdlib.h>

#include "guest/results/formats/format.h"

#define SUBTEST_INDENT 4

struct tap_level {
    uint64_t planned; /* by a plan that came first and is not yet met, or 0 */
    uint64_t count;
};

struct tap_reader {
    struct tap_level levels[TITLES_MAX_DEPTH];
    struct titles subtests;
    bool has_version;
    bool is_tape;
    char *tape_test;
    struct test_list bare; /* "ok WORDS" is a result only if a plan counts on it */
    bool after_result;
    size_t yaml_indent; /* 0 outside a YAML block */
    struct detail *failure;
    struct detail comments; /* since the last result */
};

static bool starts_nocase(struct span s, const char *word)
{
    return span_is_nocase(span_head(s, span_of(word).len), word);
}

/* Cuts a directive off the description. True if it says that the test does not count. */
static bool cut_directive(struct span *description)
{
    for (size_t i = 0; i < description->len; i++) {
        if (description->data[i] != '#' || (i > 0 && description->data[i - 1] == '\\'))
            continue;
        struct span directive = span_tail(*description, description->len - i - 1);
        line_take_indent(&directive);
        bool skips = starts_nocase(directive, "skip") || starts_nocase(directive, "todo");
        if (skips || span_starts(directive, "time=") || span_starts(directive, "timeout after")) {
            description->len = i;
            return skips;
        }
    }
    return false;
}

static void count_bare_results(struct tap_reader *tap, uint64_t planned, struct test_list *out)
{
    if (planned > 0 && tap->levels[0].count == 0) {
        tap->levels[0].count += tap->bare.len;
        test_list_move(out, &tap->bare);
    }
    test_list_release(&tap->bare);
    tap->failure = NULL;
}

/* With results to spare, some are of another stream, which had no plan. */
static enum results_state state_of(const struct tap_level *level)
{
    if (level->count < level->planned)
        return RESULTS_CUT;
    return level->count == level->planned ? RESULTS_WHOLE : RESULTS_OPEN;
}

static void end_stream(struct tap_reader *tap, struct test_list *out)
{
    struct tap_level *top = &tap->levels[0];
    count_bare_results(tap, top->planned, out);
    if (top->planned > 0)
        test_list_raise(out, state_of(top));
    else if (tap->has_version) /* whoever prints that prints a plan too */
        test_list_raise(out, RESULTS_CUT);
    else if (top->count > 0)
        test_list_raise(out, RESULTS_OPEN);
    *top = (struct tap_level){0};
    tap->has_version = false;
    tap->is_tape = false;
}

static bool read_plan(struct tap_reader *tap, size_t depth, struct span text, struct test_list *out)
{
    uint64_t planned = 0;
    if (!span_skip(&text, "1..") || !span_take_decimal(&text, &planned))
        return false;
    text = span_trim(text);
    if (text.len > 0 && !span_starts(text, "#"))
        return false;

    struct tap_level *level = &tap->levels[depth];
    if (depth == 0 && level->planned > 0)
        end_stream(tap, out);
    if (depth == 0 && tap->bare.len == planned)
        count_bare_results(tap, planned, out);
    level->planned = planned;
    if (depth > 0)
        return true;
    tap->has_version = false;
    if (planned == 0)
        test_list_raise(out, RESULTS_WHOLE);
    if (level->count > 0)
        end_stream(tap, out);
    else
        count_bare_results(tap, 0, out);
    return true;
}

static void count_result(struct tap_reader *tap, size_t depth, struct test_list *out)
{
    if (depth + 1 < TITLES_MAX_DEPTH) {
        struct tap_level *inner = &tap->levels[depth + 1];
        if (inner->count < inner->planned)
            test_list_raise(out, RESULTS_CUT);
        *inner = (struct tap_level){0};
    }
    struct tap_level *level = &tap->levels[depth];
    level->count++;
    if (depth == 0 && level->count == level->planned) {
        test_list_raise(out, RESULTS_WHOLE);
        *level = (struct tap_level){0};
    }
}

static bool read_result(struct tap_reader *tap, size_t depth, struct span text,
                        struct test_list *out)
{
    bool passed = !span_skip(&text, "not ");
    /* `go test` prints "ok", two spaces and a tab. */
    if (!(span_is(text, "ok") || span_starts(text, "ok ")) || span_starts(text, "ok  \t"))
        return false;
    text = span_trim(span_tail(text, text.len - 2));

    const struct tap_level *level = &tap->levels[depth];
    uint64_t number = level->count + tap->bare.len + 1;
    uint64_t given = 0;
    struct span after = text;
    bool numbered = span_take_decimal(&after, &given) && (after.len == 0 || after.data[0] == ' ');
    if (numbered) {
        number = given;
        text = span_trim(after);
    }
    bool dashed = span_skip(&text, "- ") || span_is(text, "-");
    bool in_stream = tap->has_version || level->planned > 0 || level->count > 0;
    bool is_sure = dashed || (numbered && (in_stream || number == 1));
    if (!is_sure && depth > 0)
        return false;
    enum mark mark = cut_directive(&text) ? MARK_SKIPPED : passed ? MARK_PASSED : MARK_FAILED;

    AUTO_BUF name = BUF_INIT(NAME_MAX_RAW);
    titles_add(&tap->subtests, depth, " > ", &name);
    /* tape numbers assertions, most of them "should be equal", under a test's name. */
    tap->is_tape = tap->has_version && tap->tape_test != NULL && !dashed && text.len > 0;
    if (tap->is_tape)
        buf_addf(&name, "%s > ", tap->tape_test);
    /* Numbers shift when a test is added, so one names a test only if nothing else does. */
    if (span_trim(text).len > 0 && !span_is(text, "-"))
        buf_add(&name, text);
    else
        buf_addf(&name, "test %" PRIu64, number);

    tap->failure = test_list_add(is_sure ? out : &tap->bare, mark, buf_span(&name));
    if (!is_sure)
        return false;
    titles_leave(&tap->subtests, depth);
    count_result(tap, depth, out);
    if (tap->failure == NULL)
        detail_release(&tap->comments);
    tap->after_result = true;
    return true;
}

/* A YAML block may quote output that looks like results. */
static bool read_yaml(struct tap_reader *tap, struct span line, struct span text, size_t indent)
{
    if (tap->after_result && indent > 0 && span_is(span_trim(text), "---")) {
        tap->yaml_indent = indent;
        return true;
    }
    if (tap->yaml_indent == 0)
        return false;
    bool has_left = text.len > 0 && indent < tap->yaml_indent;
    if (has_left || (indent == tap->yaml_indent && span_is(span_trim(text), "..."))) {
        tap->yaml_indent = 0;
        tap->failure = NULL;
        detail_release(&tap->comments);
        return !has_left;
    }
    /* Node prints why a file would not load as comments, before its result. */
    if (span_starts(text, "exitCode: "))
        detail_move(tap->failure, &tap->comments);
    bool is_noise = span_starts(text, "duration_ms: ") || span_contains(text, "(node:");
    if (!is_noise)
        detail_add(tap->failure, span_tail(line, line.len - MIN_OF(indent, tap->yaml_indent)));
    return true;
}

static bool read_comment(struct tap_reader *tap, size_t depth, struct span text)
{
    if (span_skip(&text, "# Subtest: ")) {
        titles_enter(&tap->subtests, depth, span_trim(text));
        tap->failure = NULL;
        return true;
    }
    if (!span_skip(&text, "#"))
        return false;
    span_skip(&text, " ");
    if (tap->has_version)
        line_keep(&tap->tape_test, text);
    if (tap->failure != NULL && !tap->is_tape)
        detail_add(tap->failure, text);
    else if (tap->has_version)
        detail_add(&tap->comments, text);
    return false;
}

static bool read_line(void *state, struct span line, struct test_list *out)
{
    struct tap_reader *tap = state;
    struct span text = line;
    size_t indent = line_take_indent(&text);
    bool in_yaml = read_yaml(tap, line, text, indent);
    tap->after_result = false;
    if (in_yaml && indent == tap->yaml_indent && span_is(text, "type: 'suite'"))
        test_list_regroup_last(out);
    if (in_yaml)
        return true;

    size_t depth = indent / SUBTEST_INDENT;
    if (indent % SUBTEST_INDENT != 0 || depth >= TITLES_MAX_DEPTH)
        return false;
    if (span_starts(line, "TAP version ")) {
        end_stream(tap, out);
        free(TAKE(tap->tape_test));
        tap->has_version = true;
        return true;
    }
    if (span_starts(text, "Bail out!")) {
        test_list_raise(out, RESULTS_CUT);
        return true;
    }
    return read_result(tap, depth, text, out) || read_plan(tap, depth, text, out) ||
           read_comment(tap, depth, text);
}

static void finish(void *state, const struct reported *reported, struct test_list *out)
{
    (void)reported;
    struct tap_reader *tap = state;
    end_stream(tap, out);
    /* Subtests whose parent never ended. */
    for (size_t depth = 1; depth < TITLES_MAX_DEPTH; depth++) {
        if (tap->levels[depth].count > 0)
            test_list_raise(out, tap->subtests.at[depth - 1] != NULL ? RESULTS_CUT : RESULTS_OPEN);
    }
    titles_leave(&tap->subtests, 0);
    detail_release(&tap->comments);
    free(tap->tape_test);
}

const struct format format_tap = {sizeof(struct tap_reader), read_line, finish, PRODUCER_NODE};
