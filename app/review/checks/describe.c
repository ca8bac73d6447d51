#include "app/review/checks/describe.h"

#include "base/text.h"

#define MAX_TEXT_BYTES MIB
#define MAX_OUTPUT_BYTES (6 * KIB)
#define MAX_VALUE_BYTES 600
#define MAX_TESTS 15

static void add_value(struct buf *out, const char *before, const char *value)
{
    buf_add_str(out, before);
    text_add_line(out, text_head(span_of(value), MAX_VALUE_BYTES));
}

static void add_steps(const struct report *report, struct buf *out)
{
    for (size_t i = 0; i < report->step_count; i++) {
        const struct step_result *step = &report->steps[i];
        if (step->side != SIDE_HEAD)
            continue;
        add_value(out, "Step ", step->name);
        buf_addf(out, " exited %lld on head", (long long)step->exit_code);
        add_value(out, ". Command: ", step->command);
        buf_add_byte(out, '\n');
    }
}

static void add_tests(struct buf *out, const char *label, const struct strlist *names)
{
    for (size_t i = 0; i < MIN_OF(names->len, MAX_TESTS); i++)
        buf_addf(out, "  %s: %s\n", label, names->items[i]);
}

static void add_check(const struct check_result *check, struct buf *out)
{
    add_value(out, "Check ", check->name);
    add_value(out, ": ", check->summary);
    add_value(out, ". Command: ", check->command);
    buf_add_byte(out, '\n');
    add_tests(out, "broken", &check->tests.broken);
    add_tests(out, "already_failing", &check->tests.already_failing);
    add_tests(out, "fixed", &check->tests.fixed);
    add_tests(out, "flaky", &check->tests.flaky);
    add_tests(out, "failed", &check->tests.failed);
    add_tests(out, "removed", &check->tests.removed);
    add_tests(out, "newly skipped", &check->tests.skipped);
    add_tests(out, "did not run", &check->tests.missing);
}

static void add_observations(const struct report *report, struct buf *out)
{
    if (report->new_tests != NULL)
        buf_addf(out, "%s\n", report->new_tests->summary);
    for (size_t i = 0; i < report->refused_count; i++) {
        add_value(out, "The sandbox refused a connection to ", report->refused_egress[i].host);
        buf_add_str(out, report->refused_egress[i].on_base_too ? ", on base too.\n" : ".\n");
    }
    for (size_t i = 0; i < report->finding_count; i++) {
        add_value(out, "Already reported, so do not repeat it: ", report->findings[i].title);
        buf_add_byte(out, '\n');
    }
}

static void add_probes(const struct report *report, struct buf *out)
{
    for (size_t i = 0; report->coverage != NULL && i < report->coverage->uncovered_count; i++) {
        add_value(out, "No test runs these changed lines of ", report->coverage->uncovered[i].path);
        buf_add_str(out, ": ");
        uncovered_add_lines(&report->coverage->uncovered[i], out);
        buf_add_byte(out, '\n');
    }
    for (size_t i = 0; i < report->mutant_count; i++) {
        const struct mutant *mutant = &report->mutants[i];
        if (!mutant->survived)
            continue;
        add_value(out, "No test fails if, in ", mutant->path);
        buf_addf(out, ", line %lld", (long long)mutant->line);
        add_value(out, " becomes: ", mutant->to);
        buf_add_byte(out, '\n');
    }
}

/* Indented, so that no line of it can pass for one of ours. */
static void add_output(const struct check_result *check, struct buf *out)
{
    const char *output = check->test_output != NULL ? check->test_output : check->head.output;
    if (check->head.failures == 0 && check->test_output == NULL)
        return;
    AUTO_BUF clipped = BUF_INIT(MAX_OUTPUT_BYTES);
    AUTO_BUF printable = BUF_INIT(3 * MAX_OUTPUT_BYTES);
    text_add_clipped(&clipped, span_of(output), MAX_OUTPUT_BYTES);
    text_add_printable(&printable, buf_span(&clipped));
    add_value(out, "\nOutput of ", check->name);
    buf_add_str(out, " on head:\n");
    struct span rest = buf_span(&printable);
    for (struct span line; span_take_line(&rest, &line);)
        buf_addf(out, "    %.*s\n", SPAN_ARG(line));
}

void describe_evidence(const struct report *report, const struct strlist *gaps, struct buf *out)
{
    AUTO_BUF text = BUF_INIT(MAX_TEXT_BYTES);
    for (size_t i = 0; i < gaps->len; i++) {
        text_add_line(&text, span_of(gaps->items[i]));
        buf_add_byte(&text, '\n');
    }
    add_steps(report, &text);

    for (size_t i = 0; i < report->check_count; i++)
        add_check(&report->checks[i], &text);
    add_observations(report, &text);
    add_probes(report, &text);
    for (size_t i = 0; i < report->check_count; i++)
        add_output(&report->checks[i], &text);

    static const char cut[] = "\n[the rest is cut]\n";
    size_t room = out->limit - out->len;
    if (text.len <= room) {
        buf_add(out, buf_span(&text));
    } else if (room >= sizeof cut) {
        buf_add(out, text_head(buf_span(&text), room - sizeof cut));
        buf_add_str(out, cut);
    }
}

bool describe_is_remarkable(const struct report *report)
{
    bool any = report->finding_count > 0 || report->refused_count > 0;
    any |= report->coverage != NULL && report->coverage->uncovered_count > 0;
    any |= report->new_tests != NULL && report->new_tests->verdict == NEW_TESTS_PASS_ON_BASE;
    for (size_t i = 0; i < report->check_count; i++)
        any |= report->checks[i].verdict != VERDICT_PASSED || check_drops_tests(&report->checks[i]);
    for (size_t i = 0; i < report->mutant_count; i++)
        any |= report->mutants[i].survived;
    return any;
}
