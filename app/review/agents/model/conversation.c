#include "app/review/agents/model/conversation.h"

#include <string.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

/* For fences, and our own sentences around them. */
#define RESULT_EXTRA_BYTES (4 * KIB)

EMBED(system_prompt, "app/review/agents/prompts/system.txt")

struct conversation {
    const struct team *team;
    const struct conversation_spec *spec;
    struct tools *tools;
    struct meter meter;
};

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    struct conversation *conversation = context;
    *by = meter_deadline(&conversation->meter);
    return meter_admit(&conversation->meter, expected_tokens, err);
}

static void account(void *context, const struct llm_usage *usage)
{
    struct conversation *conversation = context;
    meter_account(&conversation->meter, usage);
    transcript_add_usage(conversation->spec->transcript, usage);
    if (usage->input_tokens + usage->output_tokens > 0)
        record_spend(conversation->team->review->record, usage->input_tokens, usage->output_tokens);
}

static bool use_own_tool(struct conversation *conversation, const json_t *arguments,
                         struct llm_result *result, struct error *err)
{
    const struct conversation_spec *spec = conversation->spec;
    int64_t start_ms = clock_monotonic_ms();
    bool ok = spec->use_tool(spec->context, arguments, &result->text, err);
    meter_add_time(&conversation->meter, clock_monotonic_ms() - start_ms);
    result->final = ok && spec->ends_with_tool;
    return ok;
}

static bool use_tool(struct conversation *conversation, const char *tool, const json_t *arguments,
                     struct llm_result *result, struct error *err)
{
    if (conversation->spec->tool != NULL && strcmp(tool, conversation->spec->tool) == 0)
        return use_own_tool(conversation, arguments, result, err);
    struct deadline by = meter_deadline(&conversation->meter);
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "your time is up");
    return tools_call(conversation->tools, tool, arguments, by, &result->text, err);
}

static void call(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result)
{
    struct conversation *conversation = context;
    struct error err = {0};
    result->failed = !use_tool(conversation, tool, arguments, result, &err);
    if (result->failed) {
        buf_truncate(&result->text, 0);
        buf_add_str(&result->text, "Error: ");
        text_add_line(&result->text, span_of(err.message));
    }
    transcript_add_step(conversation->spec->transcript, tool, arguments, buf_span(&result->text));
    if (meter_is_low(&conversation->meter))
        buf_add_str(&result->text, "\nYour budget is nearly spent. Give your results now.");
}

bool conversation_run(const struct team *team, const struct conversation_spec *spec,
                      struct buf *answer, struct error *err)
{
    struct meter early = meter_start(team->budget, spec->may_use_reserve);
    AUTO(tools) tools = NULL;
    if (!meter_check(&early, err) || !tools_start(team, spec->purpose, &tools, err))
        return false;

    /* The wait for a VM is not the model's time either. */
    struct conversation conversation = {team, spec, tools,
                                        meter_start(team->budget, spec->may_use_reserve)};
    AUTO_JSON definitions = tools_describe(spec->tool);
    AUTO_FREE char *briefing = briefing_for_part(team, spec->part);
    struct llm_task task = {
        .tools = definitions,
        .system = system_prompt(),
        .shared = span_of(briefing),
        .own = spec->role,
        .answer_tool = spec->tool,
        .needs_final = spec->ends_with_tool,
        .result_limit = team_share(team, SHARE_RESULT) + RESULT_EXTRA_BYTES,
        .admit = admit,
        .account = account,
        .call = call,
        .context = &conversation,
    };
    return llm_run(team->llm, &task, answer, err);
}
