#include "app/review/stages.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/agents.h"
#include "app/review/config/config.h"
#include "app/review/config/policy.h"
#include "app/review/configure.h"
#include "app/review/context/monitor.h"
#include "app/review/context/record.h"
#include "app/review/context/sandbox_settings.h"
#include "app/review/layers/forecast.h"
#include "app/review/layers/layers.h"
#include "app/review/repo/fetch.h"
#include "app/review/repo/parts.h"
#include "app/review/repo/reader.h"
#include "app/review/repo/tokens.h"
#include "app/review/run_code.h"
#include "app/review/warm/warm.h"

static bool check_network(const struct settings *settings, struct error *err)
{
    struct http_options http = settings_http(settings);
    if (!http_check_proxy(http.proxy, err))
        return error_wrap(err, "GLOVEBOX_PROXY");
    if (!http_check_ca_file(http.ca_file, err))
        return error_wrap(err, "GLOVEBOX_CA_FILE");
    return true;
}

bool stages_check_settings(const struct settings *settings, struct error *err)
{
    struct sandbox_options options;
    AUTO(config) config = NULL;
    return settings_check(settings, "REVIEW_", err) && check_network(settings, err) &&
           config_defaults(settings, &config, err) &&
           sandbox_settings_load(settings, &options, err) &&
           gateway_check_settings(settings, err) && agents_check_settings(settings, err);
}

static bool open_sandbox(struct review *review, struct error *err)
{
    AUTO_STRLIST advice = {0};
    if (!monitor_open_sandbox(review, review->config->vm, &advice, &review->sandbox, err))
        return false;
    for (size_t i = 0; i < advice.len; i++)
        record_advice(review->record, "%s", advice.items[i]);
    if (!sandbox_reserve(review->sandbox, TIER_COUNT, deadline_in(SECOND_MS), err)) {
        if (err->kind != ERR_TIMEOUT)
            return false;
        record_progress(review->record, "Waiting for room to start VMs");
        if (!sandbox_reserve(review->sandbox, TIER_COUNT, DEADLINE_NEVER, err))
            return false;
    }
    /* Time spent in the queue is not the review's. */
    review->by = deadline_in(settings_number(review->settings, "REVIEW_TIMEOUT") * SECOND_MS);
    return true;
}

static bool fetch_and_read(struct review *review, struct error *err)
{
    record_progress(review->record, "Starting the image %s", review->config->image);
    if (!sandbox_template(review->sandbox, review->config->image, &review->template, err))
        return false;
    if (review->request->kind != REQUEST_WARM && layers_are_allowed(review))
        review->forecast = forecast_start(review);
    if (!fetch_commits(review, err))
        return false;
    forecast_compare(review->forecast);
    return reader_start(review, &review->reader, err);
}

static void drop_fetched(struct review *review)
{
    forecast_free(TAKE(review->forecast));
    parts_free(TAKE(review->parts));
    reader_free(TAKE(review->reader));
    snapshot_free(TAKE(review->fetched));
    snapshot_free(TAKE(review->template));
}

/* Without GitHub's API, only a VM can read the config that says what VMs are like. */
static bool read_config_in_guest(struct review *review, struct error *err)
{
    const struct config *config = review->config;
    AUTO_FREE char *first_image = xstrdup(config->image);
    struct vm_size first_size = config->vm;
    if (!configure_from_base(review, err))
        return false;
    if (strcmp(first_image, config->image) == 0 &&
        memcmp(&first_size, &config->vm, sizeof first_size) == 0)
        return true;
    drop_fetched(review);
    sandbox_free(TAKE(review->sandbox));
    return open_sandbox(review, err) && fetch_and_read(review, err);
}

static void cap_timeout(struct review *review)
{
    int64_t most_s = settings_number(review->settings, "REVIEW_COMMAND_TIMEOUT");
    if (review->config->timeout_ms <= most_s * SECOND_MS)
        return;
    review->config->timeout_ms = most_s * SECOND_MS;
    record_advice(review->record, "This installation limits each command to %d seconds.",
                  (int)most_s);
}

/* The worker's config can be read before any VM exists, and so can one that is given. */
static bool config_needs_no_vm(const struct review_request *request)
{
    return request->source.api_url != NULL || request->config_name != NULL;
}

/* Its diff would be empty, and the result a green one that means nothing. */
static bool is_backwards(const struct review *review)
{
    const char *head = review->commits[SIDE_HEAD];
    return review->request->kind == REQUEST_REVIEW && review->request->source.api_url == NULL &&
           strcmp(head, review->commits[SIDE_BASE]) == 0 && strcmp(head, review->base_tip) != 0;
}

static bool read_change(struct review *review, struct report *report, struct error *err)
{
    if (!fetch_and_read(review, err))
        return false;
    if (is_backwards(review))
        return error_set(err, ERR_INVALID,
                         "the base already has all of the head, so there is nothing to review; are "
                         "--base and --head swapped?");
    if (!config_needs_no_vm(review->request) && !read_config_in_guest(review, err))
        return false;
    if (!parts_fetch(review, &review->parts, err))
        return false;
    if (!tokens_end(review, err))
        return false;
    cap_timeout(review);
    for (size_t i = 0; i < review->config->overruled.len; i++)
        record_advice(review->record, "The operator has locked `%s`, so the config's is ignored.",
                      review->config->overruled.items[i]);
    report->base = xstrdup(review->commits[SIDE_BASE]);
    report->head = xstrdup(review->commits[SIDE_HEAD]);
    report->base_tip = xstrdup(review->base_tip);
    report->has_merged = true;
    report->merged = review->merged;
    if (!review->merged)
        record_note(review->record,
                    "The change conflicts with the base branch, so it was tested as it stands and "
                    "compared with the merge base, %.12s.",
                    report->base);
    report->has_comments = true;
    report->comments = review->config->comments;

    if (!reader_diff(review->reader, report->base, report->head, &review->diff, err))
        return false;
    diff_report(review->diff, report);
    return true;
}

static bool run_in_order(struct review *review, struct report *report, struct error *err)
{
    if (!settings_check(review->settings, "REVIEW_", err))
        return false;
    if (!configure_defaults(review, err))
        return false;
    if (config_needs_no_vm(review->request) && !configure_from_base(review, err))
        return false;

    if (!configure_from_default_branch(review, err))
        return false;
    report->skipped = policy_holds_back(review->config, review->request);
    if (report->skipped != SKIP_NONE)
        return true;
    record_started(review->record);

    AUTO_FD turn = -1;
    if (review->request->kind == REQUEST_WARM && !warm_take_turn(review, &turn, err))
        return false;
    if (!open_sandbox(review, err))
        return false;
    if (!read_change(review, report, err))
        return false;
    return run_code(review, report, err);
}

bool stages_run(struct review *review, struct report *report, struct error *err)
{
    bool ok = run_in_order(review, report, err);
    diff_free(TAKE(review->diff));
    drop_fetched(review);
    sandbox_free(TAKE(review->sandbox));
    config_free(TAKE(review->config));
    return ok;
}
