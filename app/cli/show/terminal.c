/* terminal.c: runs as text. The report itself reads as `glovebox review` prints it. */
#include <inttypes.h>

#include "app/cli/show/report_text.h"
#include "app/cli/show/summary.h"
#include "base/text.h"

#define SUBJECT_MAX_BYTES KIB
#define OUTPUT_SHOWN_BYTES (2 * KIB)

static void print_inline(FILE *to, const char *before, struct span text)
{
    AUTO_BUF safe = BUF_INIT(text.len * 3);
    text_add_line(&safe, text);
    fprintf(to, "%s%s", before, buf_str(&safe));
}

/* The margin keeps a guest's or a model's lines from passing for ours. */
static void print_quoted(FILE *to, struct span text)
{
    AUTO_BUF kept = BUF_INIT(OUTPUT_SHOWN_BYTES);
    text_add_clipped(&kept, text, OUTPUT_SHOWN_BYTES);
    AUTO_BUF safe = BUF_INIT(kept.len * 3);
    text_add_printable(&safe, buf_span(&kept));
    struct span rest = buf_span(&safe);
    for (struct span line; span_take_line(&rest, &line);)
        fprintf(to, "    | %.*s\n", SPAN_ARG(line));
}

static char *subject_of(const json_t *summary)
{
    AUTO_BUF subject = BUF_INIT(SUBJECT_MAX_BYTES);
    summary_add_subject(&subject, summary);
    return buf_take(&subject);
}

static void print_row(FILE *to, const json_t *summary, int width)
{
    AUTO_FREE char *subject = subject_of(summary);
    struct label duration = label_duration(json_int_at(summary, "duration_ms", 0));
    fprintf(to, "%-16.*s  %-20.*s  %-8.*s  %-10.*s  %-*s  ", SPAN_ARG(json_span_at(summary, "id")),
            SPAN_ARG(json_span_at(summary, "created")), SPAN_ARG(json_span_at(summary, "kind")),
            SPAN_ARG(json_span_at(summary, "status")), width, subject);
    if (json_at(summary, "error") != NULL)
        print_inline(to, "", json_span_at(summary, "error"));
    else
        fputs(json_at(summary, "duration_ms") != NULL ? duration.text : "-", to);
    fputc('\n', to);
}

void summary_print_list(const json_t *summaries, FILE *to)
{
    static const char heading[] = "PULL REQUEST";
    size_t width = span_of(heading).len;
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        AUTO_FREE char *subject = subject_of(json_array_get(summaries, i));
        width = MAX_OF(width, span_of(subject).len);
    }
    fprintf(to, "%-16s  %-20s  %-8s  %-10s  %-*s  TIME OR CAUSE\n", "ID", "CREATED", "KIND",
            "STATUS", (int)width, heading);
    for (size_t i = 0; i < json_array_size(summaries); i++)
        print_row(to, json_array_get(summaries, i), (int)width);
}

static void print_fact(void *to, const char *name, struct span value)
{
    fprintf(to, "  %-12s", name);
    print_inline(to, " ", value);
    fputc('\n', to);
}

static void print_command(FILE *to, const json_t *command)
{
    struct span rest = text_head(span_trim(json_span_at(command, "command")), KIB), line = {0};
    span_take_line(&rest, &line);
    print_inline(to, "    $ ", line);
    while (span_take_line(&rest, &line))
        print_inline(to, "\n    > ", line);
    if (json_true_at(command, "timed_out"))
        fputs("  (timed out", to);
    else if (json_span_at(command, "vm_error").len > 0)
        print_inline(to, "  (its VM failed: ", json_span_at(command, "vm_error"));
    else
        fprintf(to, "  (exit %" PRId64, json_int_at(command, "exit_code", 0));
    fprintf(to, ", %s)\n", label_duration(json_int_at(command, "duration_ms", 0)).text);
    print_quoted(to, json_span_at(command, "output"));
}

static void print_vm(FILE *to, const json_t *vm, const json_t *report)
{
    AUTO_JSON commands = summary_commands_of(report, vm);
    int64_t end_ms = json_int_at(vm, "end_ms", json_int_at(report, "duration_ms", 0));
    print_inline(to, "  ", json_span_at(vm, "purpose"));
    fprintf(to, ", from %s to %s\n", label_duration(json_int_at(vm, "start_ms", 0)).text,
            label_duration(end_ms).text);
    for (size_t i = 0; i < json_array_size(commands); i++)
        print_command(to, json_array_get(commands, i));
}

static void print_agent(FILE *to, const json_t *agent, const json_t *report)
{
    (void)report;
    const json_t *steps = json_at(agent, "steps");
    print_inline(to, "  ", json_span_at(agent, "name"));
    print_inline(to, ": ", json_span_at(agent, "status"));
    fprintf(to, ", %s tokens in, %s out\n",
            label_number(json_int_at(agent, "input_tokens", 0)).text,
            label_number(json_int_at(agent, "output_tokens", 0)).text);
    print_quoted(to, json_span_at(agent, "error"));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        AUTO_BUF arguments = BUF_INIT(16 * MIB);
        summary_add_value(&arguments, json_at(step, "arguments"));
        print_inline(to, "    ", json_span_at(step, "tool"));
        print_inline(to, " ", text_head(buf_span(&arguments), KIB));
        fputc('\n', to);
        print_quoted(to, json_span_at(step, "result"));
    }
    if (json_int_at(agent, "steps_left_out", 0) > 0)
        fprintf(to, "    Steps that were not kept: %s\n",
                label_number(json_int_at(agent, "steps_left_out", 0)).text);
}

static void print_dropped(FILE *to, const json_t *dropped, const json_t *report)
{
    (void)report;
    print_inline(to, "  ", json_span_at(dropped, "reason"));
    print_inline(to, ": ", json_span_at(dropped, "title"));
    fputc('\n', to);
    print_quoted(to, json_span_at(dropped, "detail"));
}

static void print_section(FILE *to, const char *heading, const json_t *report, const char *key,
                          void (*print)(FILE *to, const json_t *item, const json_t *report))
{
    const json_t *items = json_at(report, key);
    if (json_array_size(items) > 0)
        fprintf(to, "\n%s\n", heading);
    for (size_t i = 0; i < json_array_size(items); i++)
        print(to, json_array_get(items, i), report);
}

static void print_text(FILE *to, const char *heading, struct span text)
{
    if (text.len > 0)
        fprintf(to, "\n%s\n", heading);
    print_quoted(to, text);
}

void summary_print(const json_t *summary, FILE *to)
{
    const json_t *report = json_at(summary, "report");
    AUTO_FREE char *subject = subject_of(summary);
    fprintf(to, "%s: %.*s\n", subject, SPAN_ARG(json_span_at(summary, "status")));
    summary_each_fact(summary, print_fact, to);
    print_text(to, "Error", json_span_at(summary, "error"));
    print_text(to, "Answer", json_span_at(report, "answer"));
    if (json_at(report, "checks") != NULL) {
        fputc('\n', to);
        report_text_print(report, to);
    }
    print_section(to, "Dropped findings", report, "dropped", print_dropped);
    print_section(to, "VMs", report, "vms", print_vm);
    print_section(to, "Agents", report, "agents", print_agent);
    if (json_at(summary, "repeat") != NULL) {
        print_inline(to, "\nTo repeat it\n  ", json_span_at(summary, "repeat"));
        fputc('\n', to);
    }
}
