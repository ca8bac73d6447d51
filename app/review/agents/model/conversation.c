#include "app/review/agents/model/conversation.h"

#include "app/review/context/record.h"
#include "base/text.h"

/* For fences, our own sentences around them, and news. */
#define RESULT_EXTRA_BYTES (4 * KIB + CONVERSATION_NEWS_MAX_BYTES)

#define WORDS_MAX_BYTES (64 * KIB)

struct conversation {
    const struct model *model;
    const struct conversation_spec *spec;
    struct meter meter;
    bool must_read; /* a result of this turn */
};

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    struct conversation *conversation = context;
    conversation->must_read = false;
    *by = meter_deadline(&conversation->meter);
    return meter_admit(&conversation->meter, expected_tokens, err);
}

static void account(void *context, const struct llm_usage *usage)
{
    struct conversation *conversation = context;
    meter_account(&conversation->meter, usage);
    transcript_add_usage(conversation->spec->transcript, usage);
    if (usage->used_fallback)
        record_note(conversation->model->record, "The fallback model did part of this review.");
    if (usage->input_tokens + usage->output_tokens > 0)
        record_spend(conversation->model->record, usage->input_tokens, usage->output_tokens);
}

static bool await_needs(struct conversation *conversation, const struct tool *tool,
                        struct error *err)
{
    int64_t start_ms = clock_monotonic_ms();
    bool ready = tool->await == NULL || tool->await(conversation->spec->workbench, err);
    meter_add_time(&conversation->meter, clock_monotonic_ms() - start_ms);
    return ready;
}

static bool use_tool(struct conversation *conversation, const char *name, const json_t *arguments,
                     struct llm_result *result, struct error *err)
{
    const struct conversation_spec *spec = conversation->spec;
    const struct tool *tool = tool_find(spec->tools, spec->role, name);
    if (tool == NULL)
        return error_set(err, ERR_INVALID, "there is no tool of that name");
    if (!tool->gives_results && deadline_passed(meter_deadline(&conversation->meter)))
        return error_set(err, ERR_TIMEOUT, "your time is up");
    if (tool->is_last && conversation->must_read)
        return error_set(err, ERR_REFUSED,
                         "first read the results of this turn, then call `%s` again", tool->name);
    if (!await_needs(conversation, tool, err))
        return false;

    bool goes_on = false;
    const struct tool_call call = {
        .arguments = arguments,
        .workbench = spec->workbench,
        .context = spec->context,
        .by = meter_deadline(&conversation->meter),
        .out = &result->text,
        .goes_on = &goes_on,
        .must_read = &conversation->must_read,
    };
    int64_t start_ms = clock_monotonic_ms();
    bool ok = tool->run(&call, err);
    if (tool->gives_results || tool->waits_for_host)
        meter_add_time(&conversation->meter, clock_monotonic_ms() - start_ms);
    result->final = ok && tool->is_last && !goes_on;
    return ok;
}

/* The first of the role's tools that gives results, or NULL. */
static const struct tool *results_tool(const struct conversation_spec *spec)
{
    for (const struct tool *tool = spec->tools; tool->name != NULL; tool++) {
        if ((tool->roles & spec->role) != 0 && tool->gives_results)
            return tool;
    }
    return NULL;
}

/* The name of the role's tool that ends the conversation, or NULL. */
static const char *last_tool(const struct conversation_spec *spec)
{
    for (const struct tool *tool = spec->tools; tool->name != NULL; tool++) {
        if ((tool->roles & spec->role) != 0 && tool->is_last)
            return tool->name;
    }
    return NULL;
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
    if (conversation->spec->add_news != NULL && !result->final)
        conversation->must_read |=
            conversation->spec->add_news(conversation->spec->context, &result->text);
    if (meter_is_low(&conversation->meter))
        buf_add_str(&result->text, "\nYour budget is nearly spent. Give your results and end now.");
}

bool conversation_run(const struct model *model, const struct conversation_spec *spec,
                      struct buf *answer, struct error *err)
{
    struct conversation conversation = {model, spec,
                                        .meter = meter_start(model->budget, spec->may_use_reserve)};
    AUTO_JSON definitions = tool_describe_all(spec->tools, spec->role);
    const struct tool *results = results_tool(spec);
    struct llm_task task = {
        .tools = definitions,
        .system = spec->system,
        .shared = spec->briefing,
        .own = spec->task,
        .answer_tool = results == NULL ? NULL : results->name,
        .final_tool = last_tool(spec),
        .result_limit = model_options_share(&model->options, SHARE_RESULT) + RESULT_EXTRA_BYTES +
                        spec->more_news_bytes,
        .admit = admit,
        .account = account,
        .call = call,
        .context = &conversation,
    };
    if (task.final_tool == NULL)
        return llm_run(model->llm, &task, answer, err);

    AUTO_BUF words = BUF_INIT(WORDS_MAX_BYTES);
    bool ok = llm_run(model->llm, &task, &words, err);
    transcript_add_words(spec->transcript, buf_span(&words));
    return ok;
}
