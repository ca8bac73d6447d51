/* page.c: a run as one self-contained page. */
#include <inttypes.h>

#include "app/cli/show/html.h"
#include "app/cli/show/summary.h"
#include "base/text.h"

#define HEADLINE_MAX_BYTES 120

static void open_details(FILE *to, bool unfolded)
{
    fprintf(to, "<details%s><summary>", unfolded ? " open" : "");
}

/* Writes the start of a long text. True if that is not all of it. */
static bool print_headline(FILE *to, const char *attributes, struct span text)
{
    struct span rest = span_trim(text), line = {0};
    span_take_line(&rest, &line);
    bool cut = rest.len > 0 || line.len > HEADLINE_MAX_BYTES;
    fprintf(to, "<code%s>", attributes);
    html_text(to, text_head(line, HEADLINE_MAX_BYTES));
    fprintf(to, "%s</code>\n", cut ? "&hellip;" : "");
    return cut;
}

static void print_fact(void *to, const char *name, struct span value)
{
    html_element(to, "dt", "", span_of(name));
    html_element(to, "dd", "", value);
}

static void print_top(FILE *to, const json_t *summary, const struct report *report)
{
    AUTO_BUF subject = BUF_INIT(KIB);
    summary_add_subject(&subject, summary);
    html_begin(to, buf_span(&subject));
    fputs("<h1>", to);
    html_element(to, "span", "", buf_span(&subject));
    html_badge(to, json_span_at(summary, "status"));
    fputs("</h1>\n<dl>\n", to);
    summary_each_fact(summary, report, print_fact, to);
    fputs("</dl>\n", to);
    html_block(to, "Error", json_span_at(summary, "error"));
    html_block(to, "Answer", span_of(report->answer));
    html_block(to, "To repeat it (for a private repository, set GLOVEBOX_GIT_TOKEN)",
               json_span_at(summary, "repeat"));
}

static void print_names(FILE *to, const char *heading, const struct strlist *names)
{
    AUTO_BUF lines = BUF_INIT(MIB);
    for (size_t i = 0; i < names->len; i++)
        buf_addf(&lines, "%s\n", names->items[i]);
    html_block(to, heading, buf_span(&lines));
}

static void print_check(FILE *to, const struct check_result *check)
{
    open_details(to, check->verdict == VERDICT_BROKEN);
    html_badge(to, span_of(verdict_names[check->verdict]));
    html_element(to, "b", "", span_of(check->name));
    html_element(to, "span", " class=dim", span_of(check->summary));
    fputs("</summary>\n", to);
    html_block(to, "Command", span_of(check->command));
    print_names(to, "Tests that this change breaks", &check->tests.broken);
    html_block(to, "On head", span_of(check->head.output));
    if (check->base != NULL)
        html_block(to, "On base", span_of(check->base->output));
    fputs("</details>\n", to);
}

static void print_finding_title(FILE *to, const char *title, const char *path, int64_t line,
                                const char *agent)
{
    html_element(to, "b", "", span_of(title));
    fputs("<span class=dim>", to);
    html_text(to, span_of(path));
    if (line > 0)
        fprintf(to, ":%" PRId64, line);
    fputs(" from ", to);
    html_text(to, span_of(agent));
    fputs("</span></summary>\n", to);
}

static void print_reproduction(FILE *to, const char *side, const struct script_run *result)
{
    if (result == NULL)
        return;
    fprintf(to, "<h4>On %s: exit %" PRId64 "</h4>\n", side, result->exit_code);
    html_block(to, NULL, span_of(result->output));
}

static void print_finding(FILE *to, const struct finding *finding)
{
    open_details(to, finding_is_proven(finding));
    html_badge(to, span_of(severity_names[finding->severity]));
    html_badge(to, span_of(proof_names[finding->proof]));
    print_finding_title(to, finding->title, finding->path, finding->line, finding->agent);
    html_block(to, NULL, span_of(finding->body));
    html_block(to, "Arguable", span_of(finding->arguable));
    html_block(to, "Reproducer", span_of(finding->reproducer));
    print_reproduction(to, "head", finding->reproducer_head);
    print_reproduction(to, "base", finding->reproducer_base);
    html_block(to, finding->fix_verified ? "Verified fix" : "Unverified suggestion",
               span_of(finding->patch != NULL ? finding->patch : finding->suggestion));
    html_block(to, "Suggestion withheld", span_of(finding->suggestion_withheld));
    fputs("</details>\n", to);
}

static void print_dropped(FILE *to, const struct dropped_finding *dropped)
{
    open_details(to, true);
    html_badge(to, span_of(drop_reason_names[dropped->reason]));
    print_finding_title(to, dropped->title, dropped->path, dropped->line, dropped->agent);
    html_block(to, NULL, span_of(dropped->detail));
    fputs("</details>\n", to);
}

static void print_egress(FILE *to, const struct refused_host *egress)
{
    fputs("<div>", to);
    html_element(to, "code", "", span_of(egress->host));
    fprintf(to, "<span class=dim>%s</span></div>\n", egress->on_base_too ? "on base too" : "");
}

/* One by one, since a script is unreadable as a JSON string. */
static void print_arguments(FILE *to, json_t *arguments)
{
    const char *name;
    json_t *value;
    fputs("<dl class=arguments>\n", to);
    json_object_foreach (arguments, name, value) {
        AUTO_BUF text = BUF_INIT(16 * MIB);
        summary_add_value(&text, value);
        if (text.len > 0)
            print_fact(to, name, buf_span(&text));
    }
    fputs("</dl>\n", to);
}

static void print_step(FILE *to, const struct tool_log *step)
{
    AUTO_BUF arguments = BUF_INIT(16 * MIB);
    summary_add_value(&arguments, step->arguments);
    open_details(to, false);
    html_element(to, "b", "", span_of(step->tool));
    print_headline(to, " class=dim", buf_span(&arguments));
    fputs("</summary>\n", to);
    print_arguments(to, step->arguments);
    html_block(to, "Result", span_of(step->result));
    fputs("</details>\n", to);
}

static void print_agent(FILE *to, const struct agent_log *agent)
{
    fputs("<h3>", to);
    html_element(to, "span", "", span_of(agent->name));
    html_badge(to, span_of(agent_status_names[agent->status]));
    fprintf(to, "<span class=dim>%s tokens in, %s out</span></h3>\n",
            label_number(agent->input_tokens).text, label_number(agent->output_tokens).text);
    html_block(to, "Error", span_of(agent->error));
    for (size_t i = 0; i < agent->step_count; i++)
        print_step(to, &agent->steps[i]);
    if (agent->steps_left_out > 0)
        fprintf(to, "<p class=dim>Steps that were not kept: %s</p>\n",
                label_number(agent->steps_left_out).text);
}

static bool command_failed(const struct command_log *command)
{
    return command->timed_out || command->exit_code != 0;
}

static int64_t life_ms(const struct vm_log *vm, const struct report *report)
{
    int64_t end_ms = summary_vm_end_ms(vm, report);
    return MAX_OF(end_ms, 0) - MAX_OF(vm->start_ms, 0);
}

static double percent_of_review(int64_t ms, const struct report *report)
{
    double percent = 100 * (double)ms / (double)MAX_OF(report->duration_ms, 1);
    return MIN_OF(MAX_OF(percent, 0), 100);
}

static void print_bar(FILE *to, const char *attributes, int64_t start_ms, int64_t length_ms,
                      const struct report *report)
{
    double left = percent_of_review(start_ms, report);
    double width = percent_of_review(length_ms, report);
    fprintf(to, "<i%s style='left:%.2f%%;width:%.2f%%'></i>", attributes, left,
            MIN_OF(width, 100 - left));
}

static void print_timeline_row(FILE *to, size_t index, const struct vm_log *vm,
                               const struct report *report)
{
    fprintf(to, "<a href='#vm%zu'>", index);
    html_text(to, span_of(vm->purpose));
    fputs("</a><div class=track>", to);
    print_bar(to, "", vm->start_ms, life_ms(vm, report), report);
    for (size_t i = 0; i < report->command_count; i++) {
        const struct command_log *command = &report->commands[i];
        if (summary_ran_in(command, vm))
            print_bar(to, command_failed(command) ? " class=bad" : " class=busy", command->start_ms,
                      command->duration_ms, report);
    }
    fprintf(to, "</div><span class=dim>%s</span>\n", label_duration(life_ms(vm, report)).text);
}

static void print_command(FILE *to, const struct command_log *command)
{
    open_details(to, false);
    bool cut = print_headline(to, "", span_of(command->command));
    fprintf(to, "<span class=%s>", command_failed(command) ? "bad" : "dim");
    if (command->timed_out)
        fputs("timed out", to);
    else if (span_of(command->vm_error).len > 0)
        fputs("its VM ended", to);
    else
        fprintf(to, "exit %" PRId64, command->exit_code);
    fprintf(to, ", %s</span></summary>\n", label_duration(command->duration_ms).text);
    if (cut)
        html_block(to, "Command", span_of(command->command));
    html_block(to, "Cause", span_of(command->vm_error));
    if (span_of(command->output).len == 0)
        fputs("<p class=dim>No output.</p>\n", to);
    html_block(to, "Output", span_of(command->output));
    fputs("</details>\n", to);
}

static void print_vm(FILE *to, size_t index, const struct vm_log *vm, const struct report *report)
{
    fprintf(to, "<h3 id=vm%zu>", index);
    html_element(to, "span", "", span_of(vm->purpose));
    html_element(to, "code", " class=dim", span_of(vm->id));
    bool ran_any = false;
    for (size_t i = 0; i < report->command_count; i++)
        ran_any |= summary_ran_in(&report->commands[i], vm);
    if (!ran_any)
        fputs("<span class=dim>no commands on record</span>", to);
    fputs("</h3>\n", to);
    for (size_t i = 0; i < report->command_count; i++) {
        if (summary_ran_in(&report->commands[i], vm))
            print_command(to, &report->commands[i]);
    }
}

static void print_vms(FILE *to, const struct report *report)
{
    if (report->vm_count == 0)
        return;
    fprintf(to,
            "<h2>VMs</h2>\n<p class=dim>Each row spans the review's %s. The pale bar is the "
            "VM's life. Those in it are its commands, red if they failed.</p>\n"
            "<div class=timeline>\n",
            label_duration(report->duration_ms).text);
    for (size_t i = 0; i < report->vm_count; i++)
        print_timeline_row(to, i, &report->vms[i], report);
    fputs("</div>\n", to);
    for (size_t i = 0; i < report->vm_count; i++)
        print_vm(to, i, &report->vms[i], report);
}

static void print_heading(FILE *to, const char *heading, size_t count)
{
    if (count > 0)
        html_element(to, "h2", "", span_of(heading));
}

void summary_print_page(const json_t *summary, const struct report *report, FILE *to)
{
    print_top(to, summary, report);
    print_heading(to, "Notes", report->notes.len);
    for (size_t i = 0; i < report->notes.len; i++)
        html_element(to, "p", "", span_of(report->notes.items[i]));
    print_heading(to, "Checks", report->check_count);
    for (size_t i = 0; i < report->check_count; i++)
        print_check(to, &report->checks[i]);
    if (report->new_tests != NULL)
        html_element(to, "p", "", span_of(report->new_tests->summary));
    print_heading(to, "Findings", report->finding_count);
    for (size_t i = 0; i < report->finding_count; i++)
        print_finding(to, &report->findings[i]);
    print_heading(to, "Dropped findings", report->dropped_count);
    for (size_t i = 0; i < report->dropped_count; i++)
        print_dropped(to, &report->dropped[i]);
    print_heading(to, "Refused connections", report->refused_count);
    for (size_t i = 0; i < report->refused_count; i++)
        print_egress(to, &report->refused_egress[i]);
    print_vms(to, report);
    print_heading(to, "Agents", report->agent_count);
    for (size_t i = 0; i < report->agent_count; i++)
        print_agent(to, &report->agents[i]);
    fputs("</html>\n", to);
}
