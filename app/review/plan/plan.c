#include "app/review/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_COMMAND_BYTES (64 * KIB)

const char *step_name(enum step step)
{
    static const char *const names[STEP_COUNT] = {"setup", "build", "services"};
    return names[step];
}

void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < STEP_COUNT; i++)
        free(plan->steps[i]);
    for (size_t i = 0; i < plan->check_count; i++) {
        free(plan->checks[i].name);
        free(plan->checks[i].command);
        free(plan->checks[i].missing_tool);
    }
    free(plan->checks);
    *plan = (struct plan){0};
}

static const char *missing_tool(const struct project *project, const struct strlist *missing)
{
    for (size_t i = 0; i < project->tools.len; i++) {
        if (strlist_has(missing, project->tools.items[i]))
            return project->tools.items[i];
    }
    return NULL;
}

static char *in_folder(const char *folder, const char *command)
{
    if (folder[0] == '\0')
        return xstrdup(command);
    AUTO_FREE char *relative = xasprintf("./%s", folder);
    AUTO_BUF text = BUF_INIT(MAX_COMMAND_BYTES);
    buf_add_str(&text, "cd ");
    text_add_shell_word(&text, span_of(relative));
    /* In braces, or an `||` in the command would answer for a failed cd. */
    buf_addf(&text, strstr(command, "||") != NULL ? " && { %s; }" : " && %s", command);
    return buf_take(&text);
}

static char *detected_step(const struct detection *found, const struct strlist *missing,
                           enum step step)
{
    AUTO_STRLIST commands = {0};
    for (size_t i = 0; i < found->count; i++) {
        const struct project *project = &found->projects[i];
        const char *command = step == STEP_SETUP ? project->setup : project->build;
        if (command == NULL || missing_tool(project, missing) != NULL)
            continue;
        AUTO_FREE char *placed = in_folder(project->folder, command);
        strlist_add(&commands, placed);
    }
    if (commands.len <= 1)
        return commands.len == 0 ? NULL : xstrdup(commands.items[0]);
    AUTO_BUF all = BUF_INIT(commands.len * (MAX_COMMAND_BYTES + 8));
    for (size_t i = 0; i < commands.len; i++)
        buf_addf(&all, "%s(%s)", i == 0 ? "" : " &&\n", commands.items[i]);
    return buf_take(&all);
}

static bool has_check(const struct plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->check_count; i++) {
        if (strcmp(plan->checks[i].name, name) == 0)
            return true;
    }
    return false;
}

static void add_detected_checks(const struct project *project, const char *missing,
                                struct plan *plan)
{
    for (size_t i = 0; i < project->check_count; i++) {
        AUTO_FREE char *plain = xasprintf("%s%s", project->folder, project->checks[i].name);
        char *name =
            has_check(plan, plain) ? xasprintf("%s (%s)", plain, project->ecosystem) : TAKE(plain);
        *ARRAY_PUSH(plan->checks, plan->check_count) = (struct planned_check){
            .name = name,
            .command = in_folder(project->folder, project->checks[i].command),
            .missing_tool = missing == NULL ? NULL : xstrdup(missing),
        };
    }
}

void plan_compose(const struct config *config, const struct detection *found,
                  const struct strlist *missing_tools, struct plan *out)
{
    const char *given[STEP_COUNT] = {config->setup, config->build, config->services};
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (given[step] != NULL) {
            out->steps[step] = given[step][0] == '\0' ? NULL : xstrdup(given[step]);
        } else if (step != STEP_SERVICES) {
            out->steps[step] = detected_step(found, missing_tools, step);
            out->detected[step] = true;
        }
    }
    for (size_t i = 0; i < config->check_count; i++) {
        *ARRAY_PUSH(out->checks, out->check_count) = (struct planned_check){
            .name = xstrdup(config->checks[i].name),
            .command = xstrdup(config->checks[i].command),
        };
    }
    for (size_t i = 0; i < found->count && !config->checks_given; i++) {
        const struct project *project = &found->projects[i];
        add_detected_checks(project, missing_tool(project, missing_tools), out);
    }
}
