/* agents_probe_model(): the smallest conversation that shows a model to work. */
#include "app/review/agents/agents.h"
#include "app/review/agents/model/options.h"

#define PROBE_TURNS 3
#define PROBE_OUTPUT_TOKENS 2000

struct probe {
    struct deadline by;
    int turns;
};

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    (void)expected_tokens;
    struct probe *probe = context;
    *by = probe->by;
    return probe->turns++ < PROBE_TURNS || error_set(err, ERR_PROTOCOL, "the model calls no tool");
}

static void call(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result)
{
    (void)context;
    (void)tool;
    (void)arguments;
    result->final = true;
}

static bool converse(struct llm_options options, struct error *err)
{
    options.retries = MIN_OF(options.retries, 1);
    options.output_tokens = MIN_OF(options.output_tokens, PROBE_OUTPUT_TOKENS);
    AUTO(llm) llm = llm_new(&options);
    AUTO_JSON tools =
        json_pack("[{ss ss s{ss s{}}}]", "name", "ready", "description", "Says that you are ready.",
                  "parameters", "type", "object", "properties");
    struct probe probe = {.by = deadline_in(MINUTE_MS)};
    struct llm_task task = {
        .tools = tools,
        .system = span_of("You are being tested."),
        .shared = span_of("This checks that you can call a tool."),
        .own = span_of("Call `ready` now."),
        .answer_tool = "ready",
        .final_tool = "ready",
        .result_limit = KIB,
        .admit = admit,
        .call = call,
        .context = &probe,
    };
    return llm_run(llm, &task, NULL, err);
}

bool agents_probe_model(const struct settings *settings, struct error *err)
{
    const char *provider = NULL;
    if (!settings_require(settings, "LLM_PROVIDER", &provider, err))
        return false;
    struct model_options options = {0};
    bool ok = model_options_read(settings, &options, err) && converse(options.llm, err);
    model_options_release(&options);
    return ok;
}
