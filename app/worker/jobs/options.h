/* options.h: the worker's own settings. */
#pragma once

#include "app/settings/settings.h"

struct worker_options {
    const char *data_dir;
    struct strlist accounts; /* besides the App's owner */
    struct strlist dependency_bots;
    int64_t reviews;
    int64_t attempts;
    int64_t lease_ms;
    int64_t settle_ms;
    int64_t drain_ms;
    int64_t review_ms;
    int64_t catch_up_ms; /* 0 for never */
    int64_t keep_ms;
    int64_t daily_tokens;
    int64_t daily_fork_tokens;
    int64_t daily_author_tokens;
};

/* AUTO_WORKER_OPTIONS options = {0}; */
#define AUTO_WORKER_OPTIONS __attribute__((cleanup(worker_options_release))) struct worker_options
void worker_options_release(struct worker_options *options);

MUST_USE bool worker_options_load(const struct settings *settings, struct worker_options *out,
                                  struct error *err);

/* Accepts NULL. */
bool worker_options_is_dependency_bot(const struct worker_options *options, const char *login);
