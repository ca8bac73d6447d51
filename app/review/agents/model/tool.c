#include "app/review/agents/model/tool.h"

#include <string.h>

static json_t *describe_type(enum argument_type type)
{
    switch (type) {
    case ARGUMENT_NUMBER:
        return json_pack("{ss si}", "type", "integer", "minimum", 1);
    case ARGUMENT_BOOLEAN:
        return json_pack("{ss}", "type", "boolean");
    case ARGUMENT_LIST:
        return json_pack("{ss s{ss}}", "type", "array", "items", "type", "string");
    case ARGUMENT_TEXT:
        break;
    }
    return json_pack("{ss}", "type", "string");
}

static json_t *describe(const struct tool *tool)
{
    json_t *schema = json_pack("{ss s{} s[]}", "type", "object", "properties", "required");
    for (const struct tool_argument *argument = tool->arguments; argument->name != NULL;
         argument++) {
        json_t *property = describe_type(argument->type);
        for (size_t i = 0; argument->choices != NULL && argument->choices[i] != NULL; i++)
            json_push(property, "enum", json_string(argument->choices[i]));
        json_put_str(property, "description", argument->description);
        json_put(json_at(schema, "properties"), argument->name, property);
        if (argument->required)
            json_push(schema, "required", json_string(argument->name));
    }
    return json_pack("{ss ss so}", "name", tool->name, "description", tool->description,
                     "parameters", schema);
}

json_t *tool_describe_all(const struct tool *table, enum agent_role role)
{
    json_t *tools = json_array();
    for (const struct tool *tool = table; tool->name != NULL; tool++) {
        if ((tool->roles & role) != 0)
            json_array_append_new(tools, describe(tool));
    }
    return tools;
}

const struct tool *tool_find(const struct tool *table, enum agent_role role, const char *name)
{
    for (const struct tool *tool = table; tool->name != NULL; tool++) {
        if ((tool->roles & role) != 0 && strcmp(tool->name, name) == 0)
            return tool;
    }
    return NULL;
}
