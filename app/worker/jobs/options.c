#include "app/worker/jobs/options.h"

#include "base/text.h"

#define DAY_MS (24 * HOUR_MS)

void worker_options_release(struct worker_options *options)
{
    strlist_release(&options->accounts);
}

static bool load_accounts(const struct settings *settings, struct strlist *out, struct error *err)
{
    const char *name = "GITHUB_ALLOWED_ACCOUNTS";
    settings_list(settings, name, out);
    if (out->len == 0 && settings_is_set(settings, name))
        return error_set(err, ERR_INVALID, "GLOVEBOX_%s names no account", name);
    for (size_t i = 0; i < out->len; i++) {
        if (!text_is_name(span_of(out->items[i]), "-_."))
            return error_set(err, ERR_INVALID,
                             "GLOVEBOX_%s: %s is not the name of a user or an organisation", name,
                             out->items[i]);
    }
    return true;
}

bool worker_options_load(const struct settings *s, struct worker_options *out, struct error *err)
{
    if (!settings_check(s, "WORKER_", err) || !settings_check(s, "RETENTION_", err) ||
        !settings_check(s, "BUDGET_", err))
        return false;
    *out = (struct worker_options){
        .reviews = settings_number(s, "WORKER_REVIEWS"),
        .attempts = settings_number(s, "WORKER_ATTEMPTS"),
        .lease_ms = settings_number(s, "WORKER_LEASE_SECONDS") * SECOND_MS,
        .settle_ms = settings_number(s, "WORKER_SETTLE_SECONDS") * SECOND_MS,
        .drain_ms = settings_number(s, "WORKER_DRAIN_SECONDS") * SECOND_MS,
        .review_ms = settings_number(s, "WORKER_REVIEW_SECONDS") * SECOND_MS,
        .catch_up_ms = settings_number(s, "WORKER_CATCH_UP_SECONDS") * SECOND_MS,
        .keep_ms = settings_number(s, "RETENTION_DAYS") * DAY_MS,
        .daily_tokens = settings_number(s, "BUDGET_DAILY_TOKENS"),
        .daily_fork_tokens = settings_number(s, "BUDGET_DAILY_FORK_TOKENS"),
    };
    return load_accounts(s, &out->accounts, err) && settings_data_dir(s, &out->data_dir, err);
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
