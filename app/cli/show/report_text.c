#include "app/cli/show/report_text.h"

#include <inttypes.h>

#include "app/render/headline.h"
#include "base/text.h"

#define OUTPUT_SHOWN_BYTES (3 * KIB)

static void print_line(FILE *to, const char *before, const char *value)
{
    struct span text = span_of(value);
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

static void print_verdict(FILE *to, const struct report *report)
{
    size_t files = report->file_count;
    fprintf(to, "%s.", headline_of(report).title);
    if (report->model == NULL)
        fputs(" Evidence only: no model was asked.", to);
    fprintf(to, "\n%.*s..%.*s, %zu file%s", SPAN_ARG(span_head(span_of(report->base), 12)),
            SPAN_ARG(span_head(span_of(report->head), 12)), files, files == 1 ? "" : "s");
    if (report->merged && report->base_tip != NULL &&
        !span_is(span_of(report->base), report->base_tip))
        fprintf(to, ", tested as merged into %.12s", report->base_tip);
    fputc('\n', to);
}

static void print_items(FILE *to, const char *before, const struct strlist *items)
{
    for (size_t i = 0; i < items->len; i++) {
        print_line(to, before, items->items[i]);
        fputc('\n', to);
    }
}

static void print_check(FILE *to, const struct check_result *check)
{
    print_line(to, "  ", check->name);
    print_line(to, ": ", check->summary);
    if (check->head.counted && check->cause != CAUSE_NO_TESTS)
        fprintf(to, " (tests: %" PRId64 " run, %" PRId64 " skipped)", check->head.tests_run,
                check->head.tests_skipped);
    fputc('\n', to);
    print_items(to, "    now fails: ", &check->tests.broken);
    print_items(to, "    fails: ", &check->tests.failed);
    print_items(to, "    fails at times: ", &check->tests.flaky);
    print_items(to, "    no result: ", &check->tests.missing);
    print_items(to, "    removed or renamed: ", &check->tests.removed);
    print_items(to, "    newly skipped: ", &check->tests.skipped);
    if (check->verdict == VERDICT_PASSED || check->verdict == VERDICT_FIXED ||
        check->cause == CAUSE_BLOCKED)
        return;
    print_line(to, "    $ ", check->command);
    fputc('\n', to);
    const char *output = check->test_output != NULL ? check->test_output : check->head.output;
    print_block(to, NULL, span_of(output), OUTPUT_SHOWN_BYTES);
}

static void print_finding(FILE *to, const struct finding *finding)
{
    print_line(to, "  ", finding->path);
    if (finding->line > 0)
        fprintf(to, ":%" PRId64, finding->line);
    print_line(to, finding->path != NULL ? ": " : "", finding->title);
    print_line(to, "\n    ", severity_names[finding->severity]);
    print_line(to, ", ", proof_names[finding->proof]);
    print_line(to, ", from ", finding->agent);
    fputc('\n', to);
    print_block(to, NULL, span_of(finding->body), MIB);
    print_block(to, "Arguable:", span_of(finding->arguable), MIB);
    print_block(to, "Reproducer:", span_of(finding->reproducer), MIB);
    if (finding->reproducer_head != NULL)
        print_block(to, "On head, it prints:", span_of(finding->reproducer_head->output),
                    OUTPUT_SHOWN_BYTES);
    if (finding->fix_verified)
        print_block(to, "Verified fix:",
                    span_of(finding->patch != NULL ? finding->patch : finding->suggestion), MIB);
}

static void print_probes(FILE *to, const struct report *report)
{
    report_text_heading(to, "Probes", report->probe_count);
    for (size_t i = 0; i < report->probe_count; i++) {
        fprintf(to, "  %s", probe_names[report->probes[i].name]);
        print_line(to, ": ", report->probes[i].summary);
        fputc('\n', to);
    }
    for (size_t i = 0; report->coverage != NULL && i < report->coverage->uncovered_count; i++) {
        AUTO_BUF lines = BUF_INIT(4 * KIB);
        uncovered_add_lines(&report->coverage->uncovered[i], &lines);
        print_line(to, "    No test runs ", report->coverage->uncovered[i].path);
        fprintf(to, ":%s\n", buf_str(&lines));
    }
    for (size_t i = 0; i < report->mutant_count; i++) {
        if (!report->mutants[i].survived)
            continue;
        print_line(to, "    No test fails if ", report->mutants[i].path);
        fprintf(to, ":%" PRId64, report->mutants[i].line);
        print_line(to, " becomes: ", report->mutants[i].to);
        fputc('\n', to);
    }
}

static void print_last_words(FILE *to, const struct report *report)
{
    for (size_t i = 0; i < report->agent_count; i++) {
        if (!agent_log_has_last_words(report->agents, i))
            continue;
        print_line(to, "  Instead of finishing, the agent ", report->agents[i].name);
        fputs(" wrote:\n", to);
        print_block(to, NULL, span_of(report->agents[i].words), OUTPUT_SHOWN_BYTES);
    }
}

static void print_usage(FILE *to, const struct report *report)
{
    if (report->model == NULL)
        return;
    print_line(to, "\n", report->model);
    fprintf(to, ": %" PRId64 " tokens in, %" PRId64 " out", report->usage.input_tokens,
            report->usage.output_tokens);
    if (report->usage.has_cost)
        fprintf(to, ", $%.2f", report->usage.cost_usd);
    fputc('\n', to);
}

void report_text_heading(FILE *to, const char *heading, size_t count)
{
    if (count > 0)
        fprintf(to, "\n%s\n", heading);
}

void report_text_print(const struct report *report, FILE *to)
{
    print_verdict(to, report);
    report_text_heading(to, "Checks", report->check_count);
    for (size_t i = 0; i < report->check_count; i++)
        print_check(to, &report->checks[i]);
    if (report->new_tests != NULL) {
        print_line(to, "  ", report->new_tests->summary);
        fputc('\n', to);
    }
    report_text_heading(to, "Findings", report->finding_count);
    for (size_t i = 0; i < report->finding_count; i++)
        print_finding(to, &report->findings[i]);
    print_probes(to, report);
    report_text_heading(to, "Refused connections", report->refused_count);
    for (size_t i = 0; i < report->refused_count; i++) {
        print_line(to, "  ", report->refused_egress[i].host);
        fputs(report->refused_egress[i].on_base_too ? " (on base too)\n" : "\n", to);
    }
    report_text_heading(to, "Notes", report->notes.len);
    print_items(to, "  ", &report->notes);
    print_last_words(to, report);
    print_usage(to, report);
}
