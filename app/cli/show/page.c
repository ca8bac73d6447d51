/* page.c: a run as one self-contained page. */
#include <inttypes.h>

#include "app/cli/show/html.h"
#include "app/cli/show/summary.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(style, "app/cli/show/page.css")

#define HEADLINE_MAX_BYTES 120

/* A second guard: should any markup slip through, it can neither run nor load. */
static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n";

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

static void print_top(FILE *to, const json_t *summary)
{
    AUTO_BUF subject = BUF_INIT(KIB);
    summary_add_subject(&subject, summary);
    fputs(page_head, to);
    html_element(to, "title", "", buf_span(&subject));
    fprintf(to, "<style>\n%.*s</style>\n<h1>", SPAN_ARG(style()));
    html_element(to, "span", "", buf_span(&subject));
    html_badge(to, json_span_at(summary, "status"));
    fputs("</h1>\n<dl>\n", to);
    summary_each_fact(summary, print_fact, to);
    fputs("</dl>\n", to);
    html_block(to, "Error", json_span_at(summary, "error"));
    html_block(to, "Answer", json_span_at(summary, "report.answer"));
    html_block(to, "To repeat it (for a private repository, set GLOVEBOX_GIT_TOKEN)",
               json_span_at(summary, "repeat"));
}

static void print_note(FILE *to, const json_t *note)
{
    html_element(to, "p", "", span_bytes(json_string_value(note), json_string_length(note)));
}

static void print_names(FILE *to, const char *heading, const json_t *names)
{
    AUTO_BUF lines = BUF_INIT(MIB);
    for (size_t i = 0; i < json_array_size(names); i++) {
        summary_add_value(&lines, json_array_get(names, i));
        buf_add_byte(&lines, '\n');
    }
    html_block(to, heading, buf_span(&lines));
}

static void print_check(FILE *to, const json_t *check)
{
    open_details(to, json_is_at(check, "verdict", "broken"));
    html_badge(to, json_span_at(check, "verdict"));
    html_element(to, "b", "", json_span_at(check, "name"));
    html_element(to, "span", " class=dim", json_span_at(check, "summary"));
    fputs("</summary>\n", to);
    html_block(to, "Command", json_span_at(check, "command"));
    print_names(to, "Tests that this change breaks", json_at(check, "tests.broken"));
    html_block(to, "On head", json_span_at(check, "head.output"));
    html_block(to, "On base", json_span_at(check, "base.output"));
    fputs("</details>\n", to);
}

static void print_finding_title(FILE *to, const json_t *finding)
{
    html_element(to, "b", "", json_span_at(finding, "title"));
    fputs("<span class=dim>", to);
    html_text(to, json_span_at(finding, "path"));
    if (json_int_at(finding, "line", 0) > 0)
        fprintf(to, ":%" PRId64, json_int_at(finding, "line", 0));
    fputs(" from ", to);
    html_text(to, json_span_at(finding, "agent"));
    fputs("</span></summary>\n", to);
}

static void print_reproduction(FILE *to, const char *side, const json_t *result)
{
    if (!json_is_object(result))
        return;
    fprintf(to, "<h4>On %s: exit %" PRId64 "</h4>\n", side, json_int_at(result, "exit_code", 0));
    html_block(to, NULL, json_span_at(result, "output"));
}

static void print_finding(FILE *to, const json_t *finding)
{
    open_details(to, !json_is_at(finding, "proof", "unproven"));
    html_badge(to, json_span_at(finding, "severity"));
    html_badge(to, json_span_at(finding, "proof"));
    print_finding_title(to, finding);
    html_block(to, NULL, json_span_at(finding, "body"));
    html_block(to, "Reproducer", json_span_at(finding, "reproducer"));
    print_reproduction(to, "head", json_at(finding, "reproducer_head"));
    print_reproduction(to, "base", json_at(finding, "reproducer_base"));
    html_block(to, json_true_at(finding, "fix_verified") ? "Verified fix" : "Unverified suggestion",
               json_span_at(finding, "suggestion"));
    html_block(to, "Suggestion withheld", json_span_at(finding, "suggestion_withheld"));
    fputs("</details>\n", to);
}

static void print_dropped(FILE *to, const json_t *dropped)
{
    open_details(to, true);
    html_badge(to, json_span_at(dropped, "reason"));
    print_finding_title(to, dropped);
    html_block(to, NULL, json_span_at(dropped, "detail"));
    fputs("</details>\n", to);
}

static void print_egress(FILE *to, const json_t *egress)
{
    fputs("<div>", to);
    html_element(to, "code", "", json_span_at(egress, "host"));
    fprintf(to, "<span class=dim>%s</span></div>\n",
            json_true_at(egress, "on_base_too") ? "on base too" : "");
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

static void print_step(FILE *to, const json_t *step)
{
    AUTO_BUF arguments = BUF_INIT(16 * MIB);
    summary_add_value(&arguments, json_at(step, "arguments"));
    open_details(to, false);
    html_element(to, "b", "", json_span_at(step, "tool"));
    bool cut = print_headline(to, " class=dim", buf_span(&arguments));
    fputs("</summary>\n", to);
    if (json_is_object(json_at(step, "arguments")))
        print_arguments(to, json_at(step, "arguments"));
    else if (cut)
        html_block(to, "Arguments", buf_span(&arguments));
    html_block(to, "Result", json_span_at(step, "result"));
    fputs("</details>\n", to);
}

static void print_agent(FILE *to, const json_t *agent)
{
    const json_t *steps = json_at(agent, "steps");
    fputs("<h3>", to);
    html_element(to, "span", "", json_span_at(agent, "name"));
    html_badge(to, json_span_at(agent, "status"));
    fprintf(to, "<span class=dim>%s tokens in, %s out</span></h3>\n",
            label_number(json_int_at(agent, "input_tokens", 0)).text,
            label_number(json_int_at(agent, "output_tokens", 0)).text);
    html_block(to, "Error", json_span_at(agent, "error"));
    for (size_t i = 0; i < json_array_size(steps); i++)
        print_step(to, json_array_get(steps, i));
    if (json_int_at(agent, "steps_left_out", 0) > 0)
        fprintf(to, "<p class=dim>Steps that were not kept: %s</p>\n",
                label_number(json_int_at(agent, "steps_left_out", 0)).text);
}

static void print_section(FILE *to, const char *heading, const json_t *items,
                          void (*print)(FILE *to, const json_t *item))
{
    if (json_array_size(items) > 0)
        html_element(to, "h2", "", span_of(heading));
    for (size_t i = 0; i < json_array_size(items); i++)
        print(to, json_array_get(items, i));
}

static bool command_failed(const json_t *command)
{
    return json_true_at(command, "timed_out") || json_int_at(command, "exit_code", 0) != 0;
}

static int64_t life_ms(const json_t *vm, const json_t *report)
{
    int64_t end_ms = json_int_at(vm, "end_ms", json_int_at(report, "duration_ms", 0));
    return MAX_OF(end_ms, 0) - MAX_OF(json_int_at(vm, "start_ms", 0), 0);
}

static double percent_of_review(int64_t ms, const json_t *report)
{
    double percent = 100 * (double)ms / (double)MAX_OF(json_int_at(report, "duration_ms", 0), 1);
    return MIN_OF(MAX_OF(percent, 0), 100);
}

static void print_bar(FILE *to, const char *attributes, const json_t *item, int64_t length_ms,
                      const json_t *report)
{
    double left = percent_of_review(json_int_at(item, "start_ms", 0), report);
    double width = percent_of_review(length_ms, report);
    fprintf(to, "<i%s style='left:%.2f%%;width:%.2f%%'></i>", attributes, left,
            MIN_OF(width, 100 - left));
}

static void print_timeline_row(FILE *to, size_t index, const json_t *vm, const json_t *report)
{
    AUTO_JSON commands = summary_commands_of(report, vm);
    fprintf(to, "<a href='#vm%zu'>", index);
    html_text(to, json_span_at(vm, "purpose"));
    fputs("</a><div class=track>", to);
    print_bar(to, "", vm, life_ms(vm, report), report);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i);
        print_bar(to, command_failed(command) ? " class=bad" : " class=busy", command,
                  json_int_at(command, "duration_ms", 0), report);
    }
    fprintf(to, "</div><span class=dim>%s</span>\n", label_duration(life_ms(vm, report)).text);
}

static void print_command(FILE *to, const json_t *command)
{
    open_details(to, false);
    bool cut = print_headline(to, "", json_span_at(command, "command"));
    fprintf(to, "<span class=%s>", command_failed(command) ? "bad" : "dim");
    if (json_true_at(command, "timed_out"))
        fputs("timed out", to);
    else if (json_span_at(command, "vm_error").len > 0)
        fputs("its VM failed", to);
    else
        fprintf(to, "exit %" PRId64, json_int_at(command, "exit_code", 0));
    fprintf(to, ", %s</span></summary>\n",
            label_duration(json_int_at(command, "duration_ms", 0)).text);
    if (cut)
        html_block(to, "Command", json_span_at(command, "command"));
    html_block(to, "Cause", json_span_at(command, "vm_error"));
    if (json_span_at(command, "output").len == 0)
        fputs("<p class=dim>No output.</p>\n", to);
    html_block(to, "Output", json_span_at(command, "output"));
    fputs("</details>\n", to);
}

static void print_vm(FILE *to, size_t index, const json_t *vm, const json_t *report)
{
    AUTO_JSON commands = summary_commands_of(report, vm);
    fprintf(to, "<h3 id=vm%zu>", index);
    html_element(to, "span", "", json_span_at(vm, "purpose"));
    html_element(to, "code", " class=dim", json_span_at(vm, "id"));
    if (json_array_size(commands) == 0)
        fputs("<span class=dim>no commands on record</span>", to);
    fputs("</h3>\n", to);
    for (size_t i = 0; i < json_array_size(commands); i++)
        print_command(to, json_array_get(commands, i));
}

static void print_vms(FILE *to, const json_t *report)
{
    const json_t *vms = json_at(report, "vms");
    if (json_array_size(vms) == 0)
        return;
    fprintf(to,
            "<h2>VMs</h2>\n<p class=dim>Each row spans the review's %s. The pale bar is the "
            "VM's life. Those in it are its commands, red if they failed.</p>\n"
            "<div class=timeline>\n",
            label_duration(json_int_at(report, "duration_ms", 0)).text);
    for (size_t i = 0; i < json_array_size(vms); i++)
        print_timeline_row(to, i, json_array_get(vms, i), report);
    fputs("</div>\n", to);
    for (size_t i = 0; i < json_array_size(vms); i++)
        print_vm(to, i, json_array_get(vms, i), report);
}

void summary_print_page(const json_t *summary, FILE *to)
{
    const json_t *report = json_at(summary, "report");
    print_top(to, summary);
    print_section(to, "Notes", json_at(report, "notes"), print_note);
    print_section(to, "Checks", json_at(report, "checks"), print_check);
    html_element(to, "p", "", json_span_at(report, "new_tests.summary"));
    print_section(to, "Findings", json_at(report, "findings"), print_finding);
    print_section(to, "Dropped findings", json_at(report, "dropped"), print_dropped);
    print_section(to, "Refused connections", json_at(report, "refused_egress"), print_egress);
    print_vms(to, report);
    print_section(to, "Agents", json_at(report, "agents"), print_agent);
    fputs("</html>\n", to);
}
