/* Runners that print one line for each result. */
#include <string.h>

#include "app/review/checks/results/tests.h"
#include "base/text.h"

#define TAP_INDENT 4
#define TAP_MAX_DEPTH 8

struct tap {
    struct span subtests[TAP_MAX_DEPTH]; /* the names that "# Subtest:" lines gave */
    struct tests *seen;
    bool in_yaml;
    size_t yaml_indent;
};

static bool starts_nocase(struct span s, const char *word)
{
    return span_is_nocase(span_head(s, span_of(word).len), word);
}

/* Cuts a directive off the description. False if the result does not count. */
static bool cut_directive(struct span *description)
{
    for (size_t i = 0; i < description->len; i++) {
        if (description->data[i] != '#' || (i > 0 && description->data[i - 1] == '\\'))
            continue;
        struct span directive = span_trim(span_tail(*description, description->len - i - 1));
        if (starts_nocase(directive, "skip") || starts_nocase(directive, "todo"))
            return false;
        if (span_starts(directive, "time=")) {
            description->len = i;
            break;
        }
    }
    return true;
}

/* Numbers shift when a test is added, so one names a test only if nothing else does. */
static void note_tap_result(struct tests *run, struct tap *tap, size_t depth, struct span rest,
                            bool passed)
{
    rest = span_trim(rest);
    uint64_t number = 0;
    struct span after = rest;
    bool numbered = span_take_decimal(&after, &number) && (after.len == 0 || after.data[0] == ' ');
    if (numbered)
        rest = span_trim(after);
    span_skip(&rest, "- ");
    if (!cut_directive(&rest))
        return;

    AUTO_BUF name = BUF_INIT((TAP_MAX_DEPTH + 1) * (TESTS_MAX_NAME + 3));
    for (size_t i = 0; i < depth; i++) {
        if (tap->subtests[i].len > 0) {
            buf_add(&name, text_head(tap->subtests[i], TESTS_MAX_NAME));
            buf_add_str(&name, " > ");
        }
    }
    if (span_trim(rest).len > 0)
        buf_add(&name, text_head(rest, TESTS_MAX_NAME));
    else if (numbered)
        buf_addf(&name, TESTS_NUMBERED "%llu", (unsigned long long)number);
    else
        return;
    tests_note_another(run, tap->seen, buf_span(&name), passed);
}

/* A YAML block may quote output that looks like results. */
static bool in_yaml_block(struct tap *tap, struct span text, size_t indent)
{
    if (tap->in_yaml && text.len > 0 && indent < tap->yaml_indent)
        tap->in_yaml = false;
    if (tap->in_yaml) {
        tap->in_yaml = !(indent == tap->yaml_indent && span_is(text, "..."));
        return true;
    }
    tap->in_yaml = indent > 0 && span_is(text, "---");
    tap->yaml_indent = indent;
    return tap->in_yaml;
}

static void parse_tap(struct tests *run, struct tap *tap, struct span line)
{
    size_t indent = 0;
    while (span_skip(&line, " "))
        indent++;
    size_t depth = indent / TAP_INDENT;
    if (in_yaml_block(tap, span_trim(line), indent) || indent % TAP_INDENT != 0 ||
        depth >= TAP_MAX_DEPTH)
        return;
    if (span_skip(&line, "# Subtest: ")) {
        tap->subtests[depth] = span_trim(line);
        return;
    }
    bool passed = !span_skip(&line, "not ");
    /* Plain `go test` prints "ok", two spaces and a tab. */
    if (!span_skip(&line, "ok ") || span_starts(line, " \t"))
        return;
    note_tap_result(run, tap, depth, line, passed);
    tap->subtests[depth] = span_of(NULL);
}

/* With VERBOSE set, each failure comes again, as the heading of its log. */
static bool is_underlined(struct span name, struct span next)
{
    struct span rule = {0};
    return span_take_line(&next, &rule) && span_starts(rule, "======") &&
           rule.len == strlen("FAIL: ") + name.len;
}

static void parse_automake(struct tests *run, struct span line, struct span next)
{
    bool passed = span_skip(&line, "PASS: ") || span_skip(&line, "XFAIL: ");
    if ((passed || span_skip(&line, "FAIL: ") || span_skip(&line, "XPASS: ")) &&
        !is_underlined(line, next))
        tests_note(run, line, passed);
}

/* The heading of a failure, or with --verbose "test_a (m.C.test_a) ... ok". */
static void parse_unittest(struct tests *run, struct span line, struct span next)
{
    if (span_starts(next, "------") && (span_skip(&line, "FAIL: ") || span_skip(&line, "ERROR: ")))
        tests_note(run, line, false);
    else if (span_starts(line, "test") && span_ends(line, ") ... ok") &&
             !span_starts(line, "test "))
        tests_note(run, span_head(line, line.len - strlen(" ... ok")), true);
}

/* Without -json. Only -v lists the tests that pass, but each package has a line. */
static void parse_go(struct tests *run, struct tests *seen, struct span line)
{
    struct span name = {0};
    bool passed = span_skip(&line, "ok  \t");
    if (passed || span_skip(&line, "FAIL\t")) {
        struct span package = {0};
        span_take_field(&line, '\t', &package);
        span_take_field(&package, ' ', &name);
        tests_note(run, name, passed);
        return;
    }
    line = span_trim(line);
    passed = span_skip(&line, "--- PASS: ");
    if ((passed || span_skip(&line, "--- FAIL: ")) && span_take_field(&line, ' ', &name))
        tests_note_another(run, seen, name, passed);
}

static void parse_rust(struct tests *run, struct tests *seen, struct span line)
{
    bool passed = span_ends(line, " ... ok");
    const char *ending = passed ? " ... ok" : " ... FAILED";
    if (!span_skip(&line, "test ") || !span_ends(line, ending))
        return;
    line.len -= strlen(ending);
    /* A test in documentation is named after its line, which any edit above it moves. */
    const char *place = memmem(line.data, line.len, " (line ", strlen(" (line "));
    if (place != NULL)
        line.len = (size_t)(place - line.data);
    tests_note_another(run, seen, line, passed);
}

/* "file:line:name:PASS", or "file:line:name:FAIL" and a message. */
static void parse_unity(struct tests *run, struct span line)
{
    struct span file = {0};
    struct span name = {0};
    uint64_t number = 0;
    if (!span_take_field(&line, ':', &file) || !span_take_decimal(&line, &number) ||
        !span_skip(&line, ":") || !span_take_field(&line, ':', &name) || !text_is_name(name, "_"))
        return;
    bool passed = span_is(line, "PASS");
    if (passed || span_is(line, "FAIL") || span_starts(line, "FAIL:"))
        tests_note(run, name, passed);
}

void tests_parse_lines(struct tests *run, struct span output)
{
    AUTO_BUF plain = BUF_INIT(3 * output.len + 1);
    text_add_printable(&plain, text_skip_bom(output));
    AUTO_TESTS seen = {0};
    struct tap tap = {.seen = &seen};
    struct span rest = buf_span(&plain);
    for (struct span line; span_take_line(&rest, &line);) {
        parse_tap(run, &tap, line);
        if (!tap.in_yaml) {
            parse_automake(run, line, rest);
            parse_unittest(run, line, rest);
            parse_go(run, &seen, line);
            parse_rust(run, &seen, line);
            parse_unity(run, line);
        }
    }
    tests_parse_js(run, buf_span(&plain));
}
