#include "app/review/agents/model/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define DAY_S INT64_C(86400)
#define TOKENS_MAX INT64_C(1000000000000)

/* Code takes more tokens than prose does. */
#define BYTES_PER_TOKEN 3

static const char *const provider_names[] = {"anthropic", "openai", "openai-compatible", NULL};

static bool read_server(const struct settings *s, struct model_options *out, struct error *err)
{
    static const char *const urls[] = {"https://api.anthropic.com", "https://api.openai.com/v1",
                                       NULL};
    static const char *const key_headers[] = {"authorization", "api-key", "x-api-key", NULL};
    struct llm_options *llm = &out->llm;
    int key_header = 0;
    if (!settings_url(s, "LLM_URL", urls[llm->provider], &out->url, err) ||
        !settings_require(s, "LLM_MODEL", &llm->model, err) ||
        !settings_choice(s, "LLM_KEY_HEADER", key_headers, &key_header, err))
        return false;
    llm->url = out->url;
    llm->key_header = key_header == 0 ? NULL : key_headers[key_header];
    llm->http = settings_http(s);

    llm->api_key = settings_get(s, "LLM_API_KEY", NULL);
    if (text_has_control(span_of(llm->api_key)))
        return error_set(err, ERR_INVALID, "GLOVEBOX_LLM_API_KEY holds a control character");
    return llm->provider == LLM_OPENAI_COMPATIBLE ||
           settings_require(s, "LLM_API_KEY", &llm->api_key, err);
}

static bool read_sizes(const struct settings *s, struct model_options *out, struct error *err)
{
    bool hosted = out->llm.provider != LLM_OPENAI_COMPATIBLE;
    out->context_tokens = hosted ? 200000 : 128000;
    if (!settings_number(s, "LLM_CONTEXT_TOKENS", 8000, 2000000, &out->context_tokens, err))
        return false;
    out->llm.output_tokens = MIN_OF(hosted ? 32000 : 8000, out->context_tokens / 4);
    return settings_number(s, "LLM_OUTPUT_TOKENS", 16, LLM_OUTPUT_TOKENS_MAX,
                           &out->llm.output_tokens, err);
}

static bool read_requests(const struct settings *s, struct model_options *out, struct error *err)
{
    static const char *const cap_fields[] = {"max_completion_tokens", "max_tokens", NULL};
    static const char *const efforts[] = {"none", "minimal", "low", "medium",
                                          "high", "xhigh",   "max", NULL};
    struct llm_options *llm = &out->llm;
    int cap_field = 0;
    int effort = -1;
    int64_t wait_s = 180;
    int64_t idle_s = 300;
    llm->retries = 4;
    out->concurrency = 4;
    if (!settings_choice(s, "LLM_OUTPUT_FIELD", cap_fields, &cap_field, err) ||
        !settings_choice(s, "LLM_EFFORT", efforts, &effort, err) ||
        !settings_number(s, "LLM_RETRIES", 0, 100, &llm->retries, err) ||
        !settings_number(s, "LLM_RETRY_SECONDS", 0, DAY_S, &wait_s, err) ||
        !settings_number(s, "LLM_IDLE_SECONDS", 1, DAY_S, &idle_s, err) ||
        !settings_number(s, "LLM_CONCURRENCY", 1, 64, &out->concurrency, err))
        return false;
    llm->cap_field = cap_fields[cap_field];
    llm->effort = effort < 0 ? NULL : efforts[effort];
    llm->retry_wait_ms = wait_s * SECOND_MS;
    llm->idle_timeout_ms = idle_s * SECOND_MS;
    return true;
}

static bool read_budgets(const struct settings *s, struct model_options *out, struct error *err)
{
    out->agent = (struct model_limits){.tokens = 2000000, .turns = 40, .seconds = 900};
    out->review = (struct model_limits){.tokens = 8000000, .turns = 500, .seconds = 2400};
    out->max_parts = 8;
    return settings_number(s, "BUDGET_AGENT_TOKENS", 1, TOKENS_MAX, &out->agent.tokens, err) &&
           settings_number(s, "BUDGET_AGENT_TURNS", 1, 10000, &out->agent.turns, err) &&
           settings_number(s, "BUDGET_AGENT_SECONDS", 1, DAY_S, &out->agent.seconds, err) &&
           settings_number(s, "BUDGET_REVIEW_TOKENS", 1, TOKENS_MAX, &out->review.tokens, err) &&
           settings_number(s, "BUDGET_REVIEW_TURNS", 1, 100000, &out->review.turns, err) &&
           settings_number(s, "BUDGET_REVIEW_SECONDS", 1, DAY_S, &out->review.seconds, err) &&
           settings_number(s, "BUDGET_REVIEW_PARTS", 1, 100, &out->max_parts, err);
}

static bool read_price(const struct settings *s, const char *name, double *out, struct error *err)
{
    const char *value = settings_get(s, name, NULL);
    if (value == NULL)
        return true;
    AUTO_FREE char *text = span_dup(span_trim(span_of(value)));
    char *end = NULL;
    double price = strtod(text, &end);
    if (end == text || *end != '\0' || strspn(text, "0123456789.") != strlen(text) || price > 1e6)
        return error_set(err, ERR_INVALID,
                         "GLOVEBOX_%s must be dollars for a million tokens, such as 2.50, not "
                         "\"%s\"",
                         name, value);
    *out = price;
    return true;
}

static bool read_prices(const struct settings *s, struct model_options *out, struct error *err)
{
    static const char *const names[] = {"LLM_PRICE_INPUT", "LLM_PRICE_OUTPUT", "LLM_PRICE_CACHED",
                                        "LLM_PRICE_CACHE_WRITE"};
    struct prices *prices = &out->prices;
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        prices->known |= settings_get(s, names[i], NULL) != NULL;
    if (!prices->known)
        return true;

    const char *given = NULL;
    if (!settings_require(s, names[0], &given, err) || !settings_require(s, names[1], &given, err))
        return error_wrap(err, "a cost needs the prices of input and output");
    if (!read_price(s, names[0], &prices->input, err) ||
        !read_price(s, names[1], &prices->output, err))
        return false;
    prices->cached = prices->input;
    prices->cache_write = prices->input * (out->llm.provider == LLM_ANTHROPIC ? 1.25 : 1);
    return read_price(s, names[2], &prices->cached, err) &&
           read_price(s, names[3], &prices->cache_write, err);
}

bool model_options_read(const struct settings *settings, struct model_options *out,
                        struct error *err)
{
    int provider = -1;
    if (!settings_choice(settings, "LLM_PROVIDER", provider_names, &provider, err) ||
        !read_budgets(settings, out, err))
        return false;
    if (provider < 0)
        return true;
    out->llm.provider = (enum llm_provider)provider;
    return read_server(settings, out, err) && read_sizes(settings, out, err) &&
           read_requests(settings, out, err) && read_prices(settings, out, err);
}

void model_options_release(struct model_options *options)
{
    free(options->url);
    *options = (struct model_options){0};
}

size_t model_options_share(const struct model_options *options, size_t percent)
{
    return (size_t)options->context_tokens * BYTES_PER_TOKEN * percent / 100;
}
