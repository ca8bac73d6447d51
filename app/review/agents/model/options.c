#include "app/review/agents/model/options.h"

/* Code takes more tokens than prose does. */
#define BYTES_PER_TOKEN 3

static void read_requests(const struct settings *s, struct model_options *out)
{
    struct llm_options *llm = &out->llm;
    bool hosted = llm->provider != LLM_OPENAI_COMPATIBLE;
    out->context_tokens = settings_number_or(s, "LLM_CONTEXT_TOKENS", hosted ? 200000 : 128000);
    int64_t usual_cap = MIN_OF(hosted ? 32000 : 8000, out->context_tokens / 4);
    out->concurrency = settings_number(s, "LLM_CONCURRENCY");
    llm->output_tokens = settings_number_or(s, "LLM_OUTPUT_TOKENS", usual_cap);
    llm->cap_field = settings_choice_name(s, "LLM_OUTPUT_FIELD");
    llm->retries = settings_number(s, "LLM_RETRIES");
    llm->retry_wait_ms = settings_number(s, "LLM_RETRY_SECONDS") * SECOND_MS;
    llm->idle_timeout_ms = settings_number(s, "LLM_IDLE_SECONDS") * SECOND_MS;
}

static void read_budgets(const struct settings *s, struct model_options *out)
{
    out->agent.tokens = settings_number(s, "BUDGET_AGENT_TOKENS");
    out->agent.turns = settings_number(s, "BUDGET_AGENT_TURNS");
    out->agent.seconds = settings_number(s, "BUDGET_AGENT_SECONDS");
    out->review.tokens = settings_number(s, "BUDGET_REVIEW_TOKENS");
    out->review.turns = settings_number(s, "BUDGET_REVIEW_TURNS");
    out->review.seconds = settings_number(s, "BUDGET_REVIEW_SECONDS");
    out->max_parts = settings_number(s, "BUDGET_REVIEW_PARTS");
}

static bool read_prices(const struct settings *s, struct model_options *out, struct error *err)
{
    AUTO_JSON given = settings_export(s, (const char *const[]){"LLM_PRICE_", NULL});
    if (json_object_size(given) == 0)
        return true;
    const char *text = NULL;
    if (!settings_require(s, "LLM_PRICE_INPUT", &text, err) ||
        !settings_require(s, "LLM_PRICE_OUTPUT", &text, err))
        return error_wrap(err, "a cost needs the prices of input and output");

    double input = settings_price_or(s, "LLM_PRICE_INPUT", 0);
    out->prices = (struct prices){
        .known = true,
        .input = input,
        .output = settings_price_or(s, "LLM_PRICE_OUTPUT", 0),
        .cached = settings_price_or(s, "LLM_PRICE_CACHED", input / 10),
        .cache_write = settings_price_or(s, "LLM_PRICE_CACHE_WRITE", input * 1.25),
    };
    return true;
}

bool model_options_read_public(const struct settings *settings, struct model_options *out,
                               struct error *err)
{
    if (!settings_check(settings, "BUDGET_", err))
        return false;
    read_budgets(settings, out);
    if (!settings_is_set(settings, "LLM_PROVIDER"))
        return true;
    if (!settings_check(settings, "LLM_", err))
        return false;
    out->llm.provider = (enum llm_provider)settings_choice(settings, "LLM_PROVIDER");
    read_requests(settings, out);
    return server_read(settings, &out->server, &out->llm, err) && read_prices(settings, out, err);
}

bool model_options_read(const struct settings *settings, struct model_options *out,
                        struct error *err)
{
    if (!model_options_read_public(settings, out, err))
        return false;
    return out->llm.model == NULL || server_read_secrets(settings, &out->server, &out->llm, err);
}

void model_options_release(struct model_options *options)
{
    server_release(&options->server);
    *options = (struct model_options){0};
}

size_t model_options_share(const struct model_options *options, size_t percent)
{
    return (size_t)options->context_tokens * BYTES_PER_TOKEN * percent / 100;
}
