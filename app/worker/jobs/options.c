#include "app/worker/jobs/options.h"
#include "app/github/app/accounts.h"

#define DAY_MS (24 * HOUR_MS)

void worker_options_release(struct worker_options *options)
{
    strlist_release(&options->accounts);
    strlist_release(&options->dependency_bots);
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
    out->daily_author_tokens =
        settings_number_or(s, "BUDGET_DAILY_AUTHOR_TOKENS", out->daily_fork_tokens / 4);
    settings_list(s, "GITHUB_DEPENDENCY_BOTS", &out->dependency_bots);
    return accounts_load(s, &out->accounts, err) && settings_data_dir(s, &out->data_dir, err);
}

bool worker_options_is_dependency_bot(const struct worker_options *options, const char *login)
{
    for (size_t i = 0; i < options->dependency_bots.len; i++) {
        if (span_is_nocase(span_of(login), options->dependency_bots.items[i]))
            return true;
    }
    return false;
}
