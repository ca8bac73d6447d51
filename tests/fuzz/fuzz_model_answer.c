/* A model's text, as the arguments of a call and as an answer. */
#include <stdlib.h>

#include "app/review/agents/tools.h"
#include "llm/arguments.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static json_t *tools;
    if (tools == NULL)
        tools = tool_describe_all(agent_tools, ROLE_REVIEWER);
    const json_t *tool = arguments_tool(tools, span_of("report_finding"));
    struct error err = {0};

    AUTO_JSON arguments = arguments_or_empty(span_bytes(data, size));
    if (arguments_check(arguments, json_at(tool, "parameters"), &err) &&
        (json_int_at(arguments, "line", 0) < 1 || json_int_at(arguments, "start_line", 1) < 1))
        abort();

    AUTO_JSON calls = json_array();
    if (!arguments_find_calls(span_bytes(data, size), tools, tool, calls, &err) &&
        err.kind != ERR_INVALID)
        abort();
    return 0;
}
