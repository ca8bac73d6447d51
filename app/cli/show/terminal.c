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

static void print_command(FILE *to, const struct command_log *command)
{
    struct span rest = text_head(span_trim(span_of(command->command)), KIB), line = {0};
    span_take_line(&rest, &line);
    print_inline(to, "    $ ", line);
    while (span_take_line(&rest, &line))
        print_inline(to, "\n    > ", line);
    if (command->timed_out)
        fputs("  (timed out", to);
    else if (span_of(command->vm_error).len > 0)
        print_inline(to, "  (its VM ended: ", span_of(command->vm_error));
    else
        fprintf(to, "  (exit %" PRId64, command->exit_code);
    fprintf(to, ", %s)\n", label_duration(command->duration_ms).text);
    print_quoted(to, span_of(command->output));
}

static void print_vm(FILE *to, const struct vm_log *vm, const struct report *report)
{
    int64_t end_ms = summary_vm_end_ms(vm, report);
    print_inline(to, "  ", span_of(vm->purpose));
    fprintf(to, ", from %s to %s\n", label_duration(vm->start_ms).text,
            label_duration(end_ms).text);
    for (size_t i = 0; i < report->command_count; i++) {
        if (summary_ran_in(&report->commands[i], vm))
            print_command(to, &report->commands[i]);
    }
}

static void print_agent(FILE *to, const struct agent_log *agent)
{
    print_inline(to, "  ", span_of(agent->name));
    print_inline(to, ": ", span_of(agent_status_names[agent->status]));
    fprintf(to, ", %s tokens in, %s out\n", label_number(agent->input_tokens).text,
            label_number(agent->output_tokens).text);
    print_quoted(to, span_of(agent->error));
    for (size_t i = 0; i < agent->step_count; i++) {
        const struct tool_log *step = &agent->steps[i];
        AUTO_BUF arguments = BUF_INIT(16 * MIB);
        summary_add_value(&arguments, step->arguments);
        print_inline(to, "    ", span_of(step->tool));
        print_inline(to, " ", text_head(buf_span(&arguments), KIB));
        fputc('\n', to);
        print_quoted(to, span_of(step->result));
    }
    if (agent->steps_left_out > 0)
        fprintf(to, "    Steps that were not kept: %s\n", label_number(agent->steps_left_out).text);
}

static void print_dropped(FILE *to, const struct dropped_finding *dropped)
{
    print_inline(to, "  ", span_of(drop_reason_names[dropped->reason]));
    print_inline(to, ": ", span_of(dropped->title));
    fputc('\n', to);
    print_quoted(to, span_of(dropped->detail));
}

static void print_text(FILE *to, const char *heading, struct span text)
{
    if (text.len > 0)
        fprintf(to, "\n%s\n", heading);
    print_quoted(to, text);
}

void summary_print(const json_t *summary, const struct report *report, FILE *to)
{
    AUTO_FREE char *subject = subject_of(summary);
    fprintf(to, "%s: %.*s\n", subject, SPAN_ARG(json_span_at(summary, "status")));
    summary_each_fact(summary, report, print_fact, to);
    print_text(to, "Error", json_span_at(summary, "error"));
    print_text(to, "Answer", span_of(report->answer));
    if (json_at(summary, "report") != NULL) {
        fputc('\n', to);
        report_text_print(report, to);
    }
    report_text_heading(to, "Dropped findings", report->dropped_count);
    for (size_t i = 0; i < report->dropped_count; i++)
        print_dropped(to, &report->dropped[i]);
    report_text_heading(to, "VMs", report->vm_count);
    for (size_t i = 0; i < report->vm_count; i++)
        print_vm(to, &report->vms[i], report);
    report_text_heading(to, "Agents", report->agent_count);
    for (size_t i = 0; i < report->agent_count; i++)
        print_agent(to, &report->agents[i]);
    if (json_at(summary, "repeat") != NULL) {
        print_inline(to, "\nTo repeat it\n  ", json_span_at(summary, "repeat"));
        fputc('\n', to);
    }
}
