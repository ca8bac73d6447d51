/* A model's text, as the arguments of a call and as an answer. */
#include <stdlib.h>

#include "app/review/agents/findings/candidate.h"
#include "app/review/agents/tools.h"
#include "app/review/repo/reader.h"
#include "llm/arguments.h"
#include "tests/fuzz/change.h"
#include "tests/fuzz/fuzz.h"

FAKE(reader_read);

bool fake_reader_read(struct reader *reader, const char *commit, const char *path, struct buf *out,
                      struct error *err)
{
    (void)reader, (void)commit, (void)err;
    if (path[0] == '/' || span_starts(span_of(path), "../") || span_contains(span_of(path), "/../"))
        abort();
    buf_add_str(out, "a\nb\n");
    return true;
}

static void read_as_finding(const json_t *arguments)
{
    struct error err = {0};
    AUTO_BUF remarks = BUF_INIT(KIB);
    AUTO(candidate) candidate = NULL;
    if (json_int_at(arguments, "line", 0) < 1 || json_int_at(arguments, "start_line", 1) < 1)
        abort();
    if (candidate_new(fuzz_review(), arguments, &remarks, &candidate, &err) &&
        (candidate->start_line < 1 || candidate->start_line > candidate->line ||
         span_has_byte(span_of(candidate->title), '\n')))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static json_t *tools;
    if (tools == NULL)
        tools = tool_describe_all(agent_tools, ROLE_REVIEWER);
    const json_t *tool = arguments_tool(tools, span_of("report_finding"));
    struct error err = {0};

    AUTO_JSON arguments = arguments_or_empty(span_bytes(data, size));
    if (arguments_check(arguments, json_at(tool, "parameters"), &err))
        read_as_finding(arguments);

    AUTO_JSON calls = json_array();
    if (!arguments_find_calls(span_bytes(data, size), tools, tool, calls, &err) &&
        err.kind != ERR_INVALID)
        abort();
    return 0;
}
