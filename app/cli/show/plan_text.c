#include "app/cli/show/plan_text.h"

#include <string.h>

#include "base/text.h"

#define SHOWN_OUTPUT_BYTES (2 * KIB)

/* Text from a repository, on one line. */
static void print_line(FILE *to, const char *before, const char *text, const char *after)
{
    AUTO_BUF line = BUF_INIT(4 * MIB);
    text_add_line(&line, span_of(text));
    fprintf(to, "%s%s%s", before, buf_str(&line), after);
}

static void print_block(FILE *to, const char *indent, struct span text)
{
    AUTO_BUF printable = BUF_INIT(4 * MIB);
    text_add_printable(&printable, text);
    struct span rest = buf_span(&printable);
    for (struct span line; span_take_line(&rest, &line);)
        fprintf(to, "%s%.*s\n", indent, SPAN_ARG(line));
}

static void print_outcome(FILE *to, const struct plan_outcome *outcome)
{
    if (outcome == NULL)
        return;
    fprintf(to, "  => %s\n", outcome->passed ? "passed" : "FAILED");
    if (!outcome->passed)
        print_block(to, "  | ", text_tail(span_of(outcome->output), SHOWN_OUTPUT_BYTES));
}

static void print_tools(const struct plan *plan, FILE *to)
{
    const struct planned_step *step = plan_step(plan, STEP_TOOLS);
    if (plan->tool_count + plan->packages.len == 0)
        return;
    fputs("tools\n", to);
    for (size_t i = 0; i < plan->tool_count; i++) {
        const struct planned_tool *tool = &plan->tools[i];
        print_line(to, "  ", tool->name, "");
        if (tool->version != NULL && tool->source != NULL) {
            print_line(to, " ", tool->version, "");
            print_line(to, " (", tool->source, ")");
        }
        fputs(tool->fetched ? ": fetched\n" : ": the image's\n", to);
    }
    for (size_t i = 0; i < plan->packages.len; i++)
        print_line(to, "  ", plan->packages.items[i], ": fetched\n");
    print_outcome(to, step == NULL ? NULL : step->outcome);
}

void plan_print(const struct plan *plan, FILE *to)
{
    print_tools(plan, to);
    for (size_t i = 0; i < plan->ci_env.len; i++)
        print_line(to, i == 0 ? "env (the workflow)\n  " : "  ", plan->ci_env.items[i], "\n");
    for (size_t i = 0; i < plan->step_count; i++) {
        const struct planned_step *step = &plan->steps[i];
        if (step->name == STEP_TOOLS)
            continue;
        fputs(step_name(step->name), to);
        print_line(to, " (", step->source, ")\n");
        print_block(to, "  ", span_of(step->command));
        print_outcome(to, step->outcome);
    }
    for (size_t i = 0; i < plan->check_count; i++) {
        const struct planned_check *check = &plan->checks[i];
        print_line(to, "check ", check->name, "");
        print_line(to, " (", check->source, ")\n");
        print_block(to, "  ", span_of(check->command));
        if (check->missing_tool != NULL)
            print_line(to, "  => cannot run: the image lacks ", check->missing_tool, "\n");
        print_outcome(to, check->outcome);
    }
    for (size_t i = 0; i < plan->notes.len; i++)
        print_line(to, i == 0 ? "notes\n  " : "  ", plan->notes.items[i], "\n");
}

/* A JSON string is a YAML one too. */
static void print_quoted(FILE *to, const char *before, const char *text, const char *after)
{
    AUTO_JSON string = json_text(span_of(text));
    AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    print_line(to, before, quoted, after);
}

static void print_command(FILE *to, const char *indent, const char *command, const char *source)
{
    AUTO_BUF printable = BUF_INIT(4 * MIB);
    text_add_printable(&printable, span_of(command));
    bool block = strchr(command, '\n') != NULL && strchr(" \t\n", command[0]) == NULL &&
                 strcmp(buf_str(&printable), command) == 0;
    if (block)
        fputs(": |", to);
    else
        print_quoted(to, ": ", command, "");
    print_line(to, " # ", source, "\n");
    if (block)
        print_block(to, indent, span_of(command));
}

/* The toolchains bring their own variables again, and PATH differs from image to image. */
static void print_env(const struct plan *plan, FILE *to)
{
    const char *heading = "env:\n  ";
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (plan->env, name, value) {
        const char *text = json_string_value(value);
        if (text == NULL || strcmp(name, "PATH") == 0 || strlist_has(&plan->tool_env, name))
            continue;
        print_line(to, heading, name, "");
        print_quoted(to, ": ", text, "\n");
        heading = "  ";
    }
}

void plan_print_config(const struct plan *plan, FILE *to)
{
    for (size_t i = 0; i < plan->notes.len; i++)
        print_line(to, "# ", plan->notes.items[i], "\n");
    for (size_t i = 0; i < plan->tool_count; i++) {
        const struct planned_tool *tool = &plan->tools[i];
        print_line(to, i == 0 ? "tools:\n  " : "  ", tool->name, ":");
        if (tool->version != NULL)
            print_quoted(to, " ", tool->version, "");
        print_line(to, tool->source == NULL ? "" : " # ", tool->source, "\n");
    }
    for (size_t i = 0; i < plan->packages.len; i++)
        print_quoted(to, i == 0 ? "packages:\n  - " : "  - ", plan->packages.items[i], "\n");
    print_env(plan, to);
    for (enum step name = STEP_SETUP; name < STEP_COUNT; name++) {
        const struct planned_step *step = plan_step(plan, name);
        fputs(step_name(name), to);
        if (step == NULL)
            fputs(": \"\"\n", to);
        else
            print_command(to, "  ", step->command, step->source);
    }
    fputs(plan->check_count == 0 ? "checks: []\n" : "checks:\n", to);
    for (size_t i = 0; i < plan->check_count; i++) {
        print_quoted(to, "  ", plan->checks[i].name, "");
        print_command(to, "    ", plan->checks[i].command, plan->checks[i].source);
    }
}
