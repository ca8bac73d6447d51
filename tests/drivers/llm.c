/* Holds conversations with the model that the settings name, with no VM, and
 * prints how each went. Each argument is a role; they run side by side.
 * The tool `echo` repeats its `text` `times` times, and `decide` is the answer.
 * The role "judge" must end with `decide`, and "reviewer" with `finish`. */
#include <stdio.h>
#include <string.h>

#include "app/review/agents/model/options.h"
#include "base/thread.h"

#define MAX_TURNS 12

static const char tool_text[] =
    "[{\"name\":\"echo\",\"description\":\"Repeats text.\",\"parameters\":{\"type\":\"object\","
    "\"properties\":{\"text\":{\"type\":\"string\"},\"times\":{\"type\":\"integer\",\"minimum\":1}"
    "},\"required\":[\"text\"]}},"
    "{\"name\":\"decide\",\"description\":\"Answers.\",\"parameters\":{\"type\":\"object\","
    "\"properties\":{\"verdict\":{\"type\":\"string\",\"enum\":[\"yes\",\"no\"]},"
    "\"reason\":{\"type\":\"string\"}},\"required\":[\"verdict\",\"reason\"]}},"
    "{\"name\":\"finish\",\"description\":\"Ends.\",\"parameters\":{\"type\":\"object\","
    "\"properties\":{\"summary\":{\"type\":\"string\"}},\"required\":[\"summary\"]}}]";

struct talk {
    struct llm *llm;
    const struct model_options *options;
    const char *role;
    json_t *outcome;
    struct llm_usage usage;
    int turns;
};

static const char *final_tool_of(const struct talk *talk)
{
    if (strcmp(talk->role, "judge") == 0)
        return "decide";
    return strcmp(talk->role, "reviewer") == 0 ? "finish" : NULL;
}

static bool admit(void *context, int64_t expected_tokens, struct deadline *by, struct error *err)
{
    (void)expected_tokens;
    struct talk *talk = context;
    *by = deadline_in(talk->options->agent.seconds * SECOND_MS);
    return talk->turns++ < MAX_TURNS || error_set(err, ERR_REFUSED, "too many turns");
}

static void account(void *context, const struct llm_usage *usage)
{
    struct talk *talk = context;
    llm_usage_add(&talk->usage, usage);
}

static void call(void *context, const char *tool, const json_t *arguments,
                 struct llm_result *result)
{
    struct talk *talk = context;
    json_push(talk->outcome, "calls", json_pack("[so]", tool, json_deep_copy(arguments)));
    for (int64_t i = 0; i < json_int_at(arguments, "times", 1); i++)
        buf_add(&result->text, json_span_at(arguments, "text"));
    result->failed = json_is_at(arguments, "reason", "refuse this");
    result->final = span_is(span_of(final_tool_of(talk)), tool);
}

static void converse(void *context, size_t index)
{
    struct talk *talk = (struct talk *)context + index;
    AUTO_JSON tools = json_loads(tool_text, 0, NULL);
    if (!span_is(span_of(final_tool_of(talk)), "finish"))
        json_array_remove(tools, json_array_size(tools) - 1);
    AUTO_FREE char *own = xasprintf("# Your role: %s\n", talk->role);
    struct llm_task task = {
        .tools = tools,
        .system = span_of("Be brief."),
        .shared = span_of("What all are told."),
        .own = span_of(own),
        .answer_tool = "decide",
        .final_tool = final_tool_of(talk),
        .result_limit = 32 * KIB,
        .admit = admit,
        .account = account,
        .call = call,
        .context = talk,
    };
    AUTO_BUF answer = BUF_INIT(KIB);
    struct error err = {0};
    bool ok = llm_run(talk->llm, &task, &answer, &err);
    json_put_str(talk->outcome, ok ? "answer" : "error", ok ? buf_str(&answer) : err.message);
    json_put_str(talk->outcome, "words", buf_str(&answer));
    json_put_bool(talk->outcome, "used_fallback", talk->usage.used_fallback);
    json_put_int(talk->outcome, "cache_writes", talk->usage.cache_write_tokens);
    json_put(talk->outcome, "prices",
             json_pack("[ff]", talk->options->prices.cached, talk->options->prices.cache_write));
    json_put(talk->outcome, "usage",
             json_pack("[III]", (json_int_t)talk->usage.input_tokens,
                       (json_int_t)talk->usage.output_tokens,
                       (json_int_t)talk->usage.cached_tokens));
}

static bool run_talks(const struct model_options *options, char **roles, size_t count)
{
    AUTO(llm) llm = llm_new(&options->llm);
    AUTO_JSON outcomes = json_array();
    AUTO_FREE struct talk *talks = xcalloc(count, sizeof *talks);
    for (size_t i = 0; i < count; i++) {
        talks[i] = (struct talk){.llm = llm,
                                 .options = options,
                                 .role = roles[i],
                                 .outcome = json_pack("{s[]}", "calls")};
        json_array_append_new(outcomes, talks[i].outcome);
    }
    thread_for_each(count, count, converse, talks);
    return json_dumpf(outcomes, stdout, 0) == 0;
}

int main(int argc, char **argv)
{
    struct error err = {0};
    AUTO(settings) settings = NULL;
    struct model_options options = {0};
    bool ok = settings_load(NULL, SETTINGS_ALL, &settings, &err) &&
              model_options_read(settings, &options, &err) &&
              run_talks(&options, argv + 1, (size_t)argc - 1);
    model_options_release(&options);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    return ok ? 0 : 2;
}
