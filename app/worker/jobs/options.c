#include "app/worker/jobs/options.h"

#include "base/text.h"

#define DAY_MS (24 * HOUR_MS)
#define MAX_TOKENS INT64_C(1000000000000)

void worker_options_release(struct worker_options *options)
{
    strlist_release(&options->accounts);
}

static bool load_accounts(const struct settings *settings, struct strlist *out, struct error *err)
{
    const char *name = "GITHUB_ALLOWED_ACCOUNTS";
    settings_list(settings, name, out);
    if (out->len == 0 && settings_get(settings, name, NULL))
        return error_set(err, ERR_INVALID, "GLOVEBOX_%s names no account", name);
    for (size_t i = 0; i < out->len; i++) {
        if (!text_is_name(span_of(out->items[i]), "-_."))
            return error_set(err, ERR_INVALID,
                             "GLOVEBOX_%s: %s is not the name of a user or an organisation", name,
                             out->items[i]);
    }
    return true;
}

bool worker_options_load(const struct settings *settings, struct worker_options *out,
                         struct error *err)
{
    const struct {
        const char *name;
        int64_t fallback, min, max, unit;
        int64_t *value;
    } numbers[] = {
        {"WORKER_REVIEWS", 2, 1, 256, 1, &out->reviews},
        {"WORKER_ATTEMPTS", 12, 1, 1000, 1, &out->attempts},
        {"WORKER_LEASE_SECONDS", 120, 5, 3600, SECOND_MS, &out->lease_ms},
        {"WORKER_SETTLE_SECONDS", 5, 0, 3600, SECOND_MS, &out->settle_ms},
        {"WORKER_DRAIN_SECONDS", 60, 0, 86400, SECOND_MS, &out->drain_ms},
        {"WORKER_REVIEW_SECONDS", 14400, 1, 604800, SECOND_MS, &out->review_ms},
        {"WORKER_CATCH_UP_SECONDS", 300, 0, 86400, SECOND_MS, &out->catch_up_ms},
        {"RETENTION_DAYS", 30, 1, 36500, DAY_MS, &out->keep_ms},
        {"BUDGET_DAILY_TOKENS", 50000000, 0, MAX_TOKENS, 1, &out->daily_tokens},
        {"BUDGET_DAILY_FORK_TOKENS", 10000000, 0, MAX_TOKENS, 1, &out->daily_fork_tokens},
    };
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        int64_t value = numbers[i].fallback;
        if (!settings_number(settings, numbers[i].name, numbers[i].min, numbers[i].max, &value,
                             err))
            return false;
        *numbers[i].value = value * numbers[i].unit;
    }
    return load_accounts(settings, &out->accounts, err) &&
           settings_data_dir(settings, &out->data_dir, err);
}

bool worker_options_allow(const struct worker_options *options, const char *repository)
{
    struct span rest = span_of(repository), owner = {0};
    span_take_field(&rest, '/', &owner);
    for (size_t i = 0; i < options->accounts.len; i++) {
        if (span_is_nocase(owner, options->accounts.items[i]))
            return true;
    }
    return options->accounts.len == 0;
}
