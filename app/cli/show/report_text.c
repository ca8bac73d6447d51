#include "app/cli/show/report_text.h"

#include <inttypes.h>

#include "base/text.h"

#define OUTPUT_SHOWN_BYTES (3 * KIB)

static void print_line(FILE *to, const char *before, const json_t *object, const char *path)
{
    struct span text = json_span_at(object, path);
    AUTO_BUF safe = BUF_INIT(text.len * 3);
    text_add_line(&safe, text);
    fprintf(to, "%s%s", before, buf_str(&safe));
}

/* The margin keeps a guest's or a model's lines from passing for ours. */
static void print_block(FILE *to, const char *heading, struct span text, size_t limit)
{
    if (span_trim(text).len == 0)
        return;
    AUTO_BUF kept = BUF_INIT(limit);
    text_add_clipped(&kept, text, limit);
    AUTO_BUF safe = BUF_INIT(kept.len * 3);
    text_add_printable(&safe, buf_span(&kept));
    if (heading != NULL)
        fprintf(to, "    %s\n", heading);
    struct span rest = buf_span(&safe);
    for (struct span line; span_take_line(&rest, &line);)
        fprintf(to, "    | %.*s\n", SPAN_ARG(line));
}

static size_t count_checks(const json_t *report, const char *verdict)
{
    const json_t *checks = json_at(report, "checks");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(checks); i++)
        count += json_is_at(json_array_get(checks, i), "verdict", verdict);
    return count;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_verdict(FILE *to, const json_t *report)
{
    size_t checks = json_array_size(json_at(report, "checks"));
    size_t good = count_checks(report, "passed") + count_checks(report, "fixed");
    size_t broken = count_checks(report, "broken");
    size_t findings = json_array_size(json_at(report, "findings"));
    size_t files = json_array_size(json_at(report, "files"));
    if (broken > 0)
        fprintf(to, "This change breaks %zu check%s.", broken, plural(broken));
    else if (checks == 0)
        fputs("No check ran.", to);
    else
        fprintf(to, "%zu of %zu check%s passed.", good, checks, plural(checks));
    if (findings > 0 || json_at(report, "model") != NULL)
        fprintf(to, " %zu finding%s.", findings, plural(findings));
    if (json_at(report, "model") == NULL)
        fputs(" Evidence only: no model was asked.", to);
    if (json_is_at(report, "status", "partial"))
        fputs(" The review is partial; see the notes.", to);
    fprintf(to, "\n%.*s..%.*s, %zu file%s\n", SPAN_ARG(span_head(json_span_at(report, "base"), 12)),
            SPAN_ARG(span_head(json_span_at(report, "head"), 12)), files, plural(files));
}

static void print_item(FILE *to, const char *before, const json_t *item)
{
    AUTO_BUF safe = BUF_INIT(json_string_length(item) * 3);
    text_add_line(&safe, span_of(json_string_value(item)));
    fprintf(to, "%s%s\n", before, buf_str(&safe));
}

static void print_check(FILE *to, const json_t *check)
{
    print_line(to, "  ", check, "name");
    print_line(to, ": ", check, "summary");
    fputc('\n', to);
    if (json_is_at(check, "verdict", "passed") || json_is_at(check, "verdict", "fixed"))
        return;
    const json_t *tests = json_at(check, "tests.broken");
    for (size_t i = 0; i < json_array_size(tests); i++)
        print_item(to, "    now fails: ", json_array_get(tests, i));
    print_line(to, "    $ ", check, "command");
    fputc('\n', to);
    print_block(to, NULL, json_span_at(check, "head.output"), OUTPUT_SHOWN_BYTES);
}

static void print_finding(FILE *to, const json_t *finding)
{
    print_line(to, "  ", finding, "path");
    if (json_int_at(finding, "line", 0) > 0)
        fprintf(to, ":%" PRId64, json_int_at(finding, "line", 0));
    print_line(to, json_at(finding, "path") != NULL ? ": " : "", finding, "title");
    print_line(to, "\n    ", finding, "severity");
    print_line(to, ", ", finding, "proof");
    print_line(to, ", from ", finding, "agent");
    fputc('\n', to);
    print_block(to, NULL, json_span_at(finding, "body"), MIB);
    print_block(to, "Reproducer:", json_span_at(finding, "reproducer"), MIB);
    print_block(to, "On head, it prints:", json_span_at(finding, "reproducer_head.output"),
                OUTPUT_SHOWN_BYTES);
    if (json_true_at(finding, "fix_verified"))
        print_block(to, "Verified fix:", json_span_at(finding, "suggestion"), MIB);
}

static void print_egress(FILE *to, const json_t *egress)
{
    print_line(to, "  ", egress, "host");
    fputs(json_true_at(egress, "on_base_too") ? " (on base too)\n" : "\n", to);
}

static void print_note(FILE *to, const json_t *note)
{
    print_item(to, "  ", note);
}

static void print_section(FILE *to, const char *heading, const json_t *items,
                          void (*print)(FILE *to, const json_t *item))
{
    if (json_array_size(items) > 0)
        fprintf(to, "\n%s\n", heading);
    for (size_t i = 0; i < json_array_size(items); i++)
        print(to, json_array_get(items, i));
}

static void print_usage(FILE *to, const json_t *report)
{
    if (json_at(report, "model") == NULL)
        return;
    print_line(to, "\n", report, "model");
    fprintf(to, ": %" PRId64 " tokens in, %" PRId64 " out",
            json_int_at(report, "usage.input_tokens", 0),
            json_int_at(report, "usage.output_tokens", 0));
    if (json_is_number(json_at(report, "usage.cost_usd")))
        fprintf(to, ", $%.2f", json_number_value(json_at(report, "usage.cost_usd")));
    fputc('\n', to);
}

void report_text_print(const json_t *report, FILE *to)
{
    print_verdict(to, report);
    print_section(to, "Checks", json_at(report, "checks"), print_check);
    if (json_at(report, "new_tests") != NULL)
        print_item(to, "  ", json_at(report, "new_tests.summary"));
    print_section(to, "Findings", json_at(report, "findings"), print_finding);
    print_section(to, "Refused connections", json_at(report, "refused_egress"), print_egress);
    print_section(to, "Notes", json_at(report, "notes"), print_note);
    print_usage(to, report);
}
