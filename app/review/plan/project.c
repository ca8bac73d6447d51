#include "app/review/plan/project.h"

#include <stdlib.h>

#include "base/text.h"

#define MAX_RANGE_BYTES 80

void project_release(struct project *project)
{
    for (size_t i = 0; i < project->pin_count; i++) {
        free(project->pins[i].range);
        free(project->pins[i].source);
    }
    for (size_t i = 0; i < project->check_count; i++) {
        free(project->checks[i].name);
        free(project->checks[i].command);
    }
    free(project->pins);
    free(project->checks);
    free(project->folder);
    free(project->setup);
    free(project->build);
    strlist_release(&project->tools);
    *project = (struct project){0};
}

void project_add_check(struct project *project, const char *name, const char *command)
{
    *ARRAY_PUSH(project->checks, project->check_count) =
        (struct config_check){.name = xstrdup(name), .command = xstrdup(command)};
}

void project_pin(struct project *project, const char *tool, struct span range, const char *file)
{
    range = span_trim(range);
    if (range.len == 0 || range.len > MAX_RANGE_BYTES || text_has_control(range))
        return;
    *ARRAY_PUSH(project->pins, project->pin_count) = (struct pin){
        .tool = tool,
        .range = span_dup(range),
        .source = xasprintf("%s%s", project->folder, file),
    };
}

void project_pin_file(struct project *project, const struct tree *tree, const char *tool,
                      const char *file)
{
    AUTO_FREE char *text = tree_text(tree, project->folder, file);
    struct span rest = span_trim(span_of(text));
    struct span line = {0};
    if (span_take_line(&rest, &line))
        project_pin(project, tool, line, file);
}
