#include "guest/plan/ecosystems/project.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_RANGE_BYTES 80

void pins_add(struct pins *pins, const char *tool, struct span range, const char *source)
{
    range = span_trim(range);
    if (range.len == 0 || range.len > MAX_RANGE_BYTES || text_has_control(range))
        return;
    *ARRAY_PUSH(pins->items, pins->count) =
        (struct pin){.tool = xstrdup(tool), .range = span_dup(range), .source = xstrdup(source)};
}

const struct pin *pins_find(const struct pins *pins, const char *tool)
{
    for (size_t i = 0; i < pins->count; i++) {
        if (strcmp(pins->items[i].tool, tool) == 0)
            return &pins->items[i];
    }
    return NULL;
}

void pins_release(struct pins *pins)
{
    for (size_t i = 0; i < pins->count; i++) {
        free(pins->items[i].tool);
        free(pins->items[i].range);
        free(pins->items[i].source);
    }
    free(pins->items);
    *pins = (struct pins){0};
}

void project_release(struct project *project)
{
    for (size_t i = 0; i < project->check_count; i++) {
        free(project->checks[i].name);
        free(project->checks[i].command);
    }
    free(project->checks);
    free(project->folder);
    free(project->source);
    free(project->setup);
    free(project->build);
    pins_release(&project->pins);
    strlist_release(&project->programs);
    strlist_release(&project->packages);
    strlist_release(&project->notes);
    *project = (struct project){0};
}

void project_add_check(struct project *project, const char *name, const char *command)
{
    *ARRAY_PUSH(project->checks, project->check_count) =
        (struct project_check){.name = xstrdup(name), .command = xstrdup(command)};
}

void project_pin(struct project *project, const char *tool, struct span range, const char *file)
{
    AUTO_FREE char *source = xasprintf("%s%s", project->folder, file);
    pins_add(&project->pins, tool, range, source);
}

void project_pin_at_least(struct project *project, const char *tool, struct span version,
                          const char *file)
{
    AUTO_FREE char *range = xasprintf(">=%.*s", SPAN_ARG(span_trim(version)));
    if (version.len > 0)
        project_pin(project, tool, span_of(range), file);
}
