/* agents_probe_model(): the smallest conversation that shows a model to work. */
#include "app/review/agents/agents.h"
#include "app/review/agents/model/options.h"

#define PROBE_TURNS 5
#define PROBE_WAIT_MS (20 * SECOND_MS)
#define PROBE_OUTPUT_TOKENS 2000

struct probe {
    struct deadline by;
    int turns;
    int called_in; /* the turn of the first call */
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
    (void)tool;
    (void)arguments;
    /* Only a second turn shows that the server takes the model's own turn back. */
    struct probe *probe = context;
    if (probe->called_in == 0)
        probe->called_in = probe->turns;
    result->final = probe->turns > probe->called_in;
    buf_add_str(&result->text, "Good. Call `ready` once more.");
}

static bool converse(struct llm_options options, const char *model, struct error *err)
{
    options.model = model;
    options.fallback_model = NULL;
    options.retry_wait_ms = MIN_OF(options.retry_wait_ms, PROBE_WAIT_MS);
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

static bool try_models(const struct llm_options *options, struct error *err)
{
    if (!converse(*options, options->model, err))
        return false;
    if (options->fallback_model != NULL && !converse(*options, options->fallback_model, err))
        return error_wrap(err, "GLOVEBOX_LLM_FALLBACK_MODEL");
    return true;
}

bool agents_probe_model(const struct settings *settings, struct error *err)
{
    const char *provider = NULL;
    if (!settings_require(settings, "LLM_PROVIDER", &provider, err))
        return false;
    struct model_options options = {0};
    bool ok = model_options_read(settings, &options, err) && try_models(&options.llm, err);
    model_options_release(&options);
    return ok;
}
