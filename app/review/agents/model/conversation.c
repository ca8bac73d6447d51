#include "app/review/agents/model/conversation.h"

#include <string.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/model/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

/* For fences, and our own sentences around them. */
#define RESULT_EXTRA_BYTES (4 * KIB)

EMBED(system_prompt, "app/review/agents/prompts/system.txt")

struct session {
    const struct panel *panel;
    const struct session_spec *spec;
    struct tools *tools;
    struct meter meter;
};

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    struct session *session = context;
    *by = meter_deadline(&session->meter);
    return meter_admit(&session->meter, expected_tokens, err);
}

static void account(void *context, const struct llm_usage *usage)
{
    struct session *session = context;
    meter_account(&session->meter, usage);
    transcript_add_usage(session->spec->transcript, usage);
    if (usage->input_tokens + usage->output_tokens > 0)
        record_spend(session->panel->review->record, usage->input_tokens, usage->output_tokens);
}

static bool use_own_tool(struct session *session, const json_t *arguments,
                         struct llm_result *result, struct error *err)
{
    const struct session_spec *spec = session->spec;
    int64_t start_ms = clock_monotonic_ms();
    bool ok = spec->use_tool(spec->context, arguments, &result->text, err);
    meter_excuse(&session->meter, clock_monotonic_ms() - start_ms);
    result->final = ok && spec->ends_with_tool;
    return ok;
}

static bool use_tool(struct session *session, const char *tool, const json_t *arguments,
                     struct llm_result *result, struct error *err)
{
    if (session->spec->tool != NULL && strcmp(tool, session->spec->tool) == 0)
        return use_own_tool(session, arguments, result, err);
    struct deadline by = meter_deadline(&session->meter);
    if (deadline_passed(by))
        return error_set(err, ERR_TIMEOUT, "your time is up");
    return tools_call(session->tools, tool, arguments, by, &result->text, err);
}

static void call(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result)
{
    struct session *session = context;
    struct error err = {0};
    result->failed = !use_tool(session, tool, arguments, result, &err);
    if (result->failed) {
        buf_truncate(&result->text, 0);
        buf_add_str(&result->text, "Error: ");
        text_add_line(&result->text, span_of(err.message));
    }
    transcript_add_step(session->spec->transcript, tool, arguments, buf_span(&result->text));
    if (meter_is_low(&session->meter))
        buf_add_str(&result->text, "\nYour budget is nearly spent. Give your results now.");
}

bool session_run(const struct panel *panel, const struct session_spec *spec, struct buf *answer,
                 struct error *err)
{
    struct meter early = meter_start(panel->budget, spec->has_last_word);
    AUTO(tools) tools = NULL;
    if (!meter_check(&early, err) || !tools_start(panel, spec->purpose, &tools, err))
        return false;

    /* The wait for a VM is not the model's time either. */
    struct session session = {panel, spec, tools, meter_start(panel->budget, spec->has_last_word)};
    AUTO_JSON definitions = tools_describe(spec->tool);
    AUTO_FREE char *briefing = briefing_for_part(panel, spec->part);
    struct llm_task task = {
        .tools = definitions,
        .system = system_prompt(),
        .shared = span_of(briefing),
        .own = spec->role,
        .answer_tool = spec->tool,
        .needs_final = spec->ends_with_tool,
        .result_limit = panel_share(panel, SHARE_RESULT) + RESULT_EXTRA_BYTES,
        .admit = admit,
        .account = account,
        .call = call,
        .context = &session,
    };
    return llm_run(panel->llm, &task, answer, err);
}
