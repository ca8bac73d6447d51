/* check_model.c: one small request shows that the URL, key and name are right,
 * and that the model can call a tool, without which no agent can work. */
#include "app/agents/options.h"
#include "app/doctor/doctor.h"

#define TURN_TIMEOUT_MS (2 * MINUTE_MS)
#define MAX_TURNS 3

struct probe {
    int turns;
    bool called;
};

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    (void)expected_tokens;
    struct probe *probe = context;
    *by = deadline_in(TURN_TIMEOUT_MS);
    return ++probe->turns <= MAX_TURNS ||
           error_set(err, ERR_PROTOCOL, "it did not call the tool in %d turns", MAX_TURNS);
}

static void account(void *context, const struct llm_usage *usage)
{
    (void)context;
    (void)usage;
}

static void call(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result)
{
    (void)tool;
    (void)arguments;
    ((struct probe *)context)->called = true;
    result->final = true;
}

static bool ask_for_a_call(struct llm_options options, bool *called, struct error *err)
{
    AUTO_JSON tools = json_pack("[{ss ss s{ss s{s{ss}} s[s]}}]", "name", "echo", "description",
                                "Repeats a word.", "parameters", "type", "object", "properties",
                                "word", "type", "string", "required", "word");
    struct probe probe = {0};
    const struct llm_task task = {
        .tools = tools,
        .system = span_of("This is a test of the connection."),
        .shared = span_of("Call the echo tool once."),
        .own = span_of("The word is: ready"),
        .result_limit = KIB,
        .admit = admit,
        .account = account,
        .call = call,
        .context = &probe,
    };
    options.retries = MIN_OF(options.retries, 1);
    AUTO(llm) llm = llm_new(&options);
    bool answered = llm_run(llm, &task, NULL, err);
    *called = probe.called;
    return answered;
}

void doctor_check_model(struct doctor *d)
{
    __attribute__((cleanup(model_options_release))) struct model_options options = {0};
    struct error err = {0};
    bool called = false;
    if (!model_options_read(d->settings, &options, &err))
        doctor_fail(d, "Model", err.message, "Correct that setting.");
    else if (options.llm.model == NULL)
        doctor_pass("Model", "none: reviews are evidence only");
    else if (!ask_for_a_call(options.llm, &called, &err))
        doctor_fail(d, "Model", err.message,
                    "Check GLOVEBOX_LLM_URL, GLOVEBOX_LLM_MODEL and GLOVEBOX_LLM_API_KEY.");
    else if (!called)
        doctor_warn(d, "Model", "it answers, but did not call a tool when asked to",
                    "Choose a model that can, and turn tool calls on in its server.");
    else
        doctor_pass("Model", "%s answers, and calls tools", options.llm.model);
}
