#include "app/worker/jobs/upkeep.h"

#include <stdlib.h>

#include "app/store/work/position.h"
#include "app/store/work/retention.h"
#include "app/worker/jobs/faults.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/thread.h"
#include "sandbox/sandbox.h"
#include "webhooks/event.h"

#define VERIFY_INTERVAL_MS HOUR_MS
#define TIDY_INTERVAL_MS (10 * MINUTE_MS)

/* A delivery can be late in GitHub's list. */
#define LIST_OVERLAP_MS (15 * MINUTE_MS)

/* Past this many, the fault is not that we were down. */
#define MAX_DELIVERY_ATTEMPTS 6

/* GitHub asks for this much between writes. */
#define REDELIVERY_SPACING_MS SECOND_MS
/* A redelivery to a receiver that is not listening yet would be wasted. */
#define FIRST_CATCH_UP_MS (2 * SECOND_MS)

struct upkeep {
    const struct worker *worker;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool stopping;
};

/* A review would not use them, and no new layer may come to push them out. */
static bool remove_old_layers(const struct worker *worker, const char *folder, struct error *err)
{
    int64_t max_age_ms = settings_number(worker->settings, "REVIEW_LAYER_HOURS") * HOUR_MS;
    AUTO_KEPT_LIST list = {0};
    if (!kept_list_add(&list, folder, err))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        const struct kept_entry *entry = &list.entries[i];
        if (entry->is_snapshot && entry->age_ms >= max_age_ms && !kept_remove(entry->path, err))
            return false;
    }
    return true;
}

/* `name` is that of a folder with one folder for each repository. `tidy_one` may be NULL. */
static bool sweep_cache(const struct worker *worker, const char *name,
                        bool (*tidy_one)(const struct worker *, const char *, struct error *),
                        struct error *err)
{
    AUTO_FREE char *cache = xasprintf("%s/%s", worker->options.data_dir, name);
    AUTO_STRLIST names = {0};
    if (!fs_list(cache, &names, err))
        return err->kind == ERR_NOT_FOUND;

    for (size_t i = 0; i < names.len; i++) {
        /* Folders with other names belong to the command line, or to all. */
        uint64_t repository_id = 0;
        bool known = true;
        struct span id = span_before(span_of(names.items[i]), "-private");
        if (span_to_number(id, INT64_MAX, &repository_id) &&
            !retention_knows(worker->db, (int64_t)repository_id, &known, err))
            return false;
        AUTO_FREE char *path = xasprintf("%s/%s", cache, names.items[i]);
        if (!known && !fs_remove_tree(path, err))
            return false;
        if (known && tidy_one != NULL && !tidy_one(worker, path, err))
            return false;
    }
    return true;
}

void upkeep_sweep_cache(const struct worker *worker)
{
    struct error err = {0};
    if (!sweep_cache(worker, "base-results", NULL, &err))
        log_warn("deleting cached results: %s", err.message);
    if (!sweep_cache(worker, "layers", remove_old_layers, &err))
        log_warn("deleting layers: %s", err.message);
}

static void tidy(const struct upkeep *u)
{
    /* What reviews left behind that died with their worker. */
    sandbox_sweep(u->worker->options.data_dir);
    if (faults_has(FAULT_DATABASE))
        return;

    struct error err = {0};
    for (bool more = true; more && !u->stopping;) {
        if (!retention_prune(u->worker->db, u->worker->options.keep_ms, &more, &err)) {
            log_warn("deleting old records: %s", err.message);
            return;
        }
    }
    upkeep_sweep_cache(u->worker);
}

/* GitHub also lists as failed a delivery that we stored, but answered too late. */
static bool is_missing(const struct worker *worker, const struct github_delivery *delivery,
                       bool *out, struct error *err)
{
    bool stored = false;
    if (!inbox_has(worker->inbox, delivery->guid, &stored, err))
        return false;
    *out = !stored && delivery->attempts < MAX_DELIVERY_ATTEMPTS;
    return true;
}

static bool sleep_until(struct upkeep *u, struct deadline by)
{
    LOCKED(&u->mutex);
    while (!u->stopping && deadline_cond_wait(&u->wake, &u->mutex, by))
        continue;
    return !u->stopping;
}

static bool ask_again(const struct worker *worker, const struct github_delivery *delivery,
                      struct error *err)
{
    if (github_redeliver(worker->app, delivery->id, err))
        log_info("asked GitHub for the missed delivery %s", delivery->guid);
    else if (err->kind == ERR_UNAVAILABLE)
        return false;
    else
        log_warn("asking for the missed delivery %s: %s", delivery->guid, err->message);
    return true;
}

static bool catch_up(struct upkeep *u, struct error *err)
{
    const struct worker *worker = u->worker;
    int64_t now_ms = 0, since_ms = 0;
    if (!position_get(worker->db, &since_ms, err))
        return false;
    AUTO_FREE struct github_delivery *missed = NULL;
    size_t count = 0;
    if (!github_missed_deliveries(worker->app, since_ms, event_action_is_used, &missed, &count,
                                  &now_ms, err))
        return false;

    int64_t complete_until_ms = now_ms - LIST_OVERLAP_MS;
    struct deadline next = {0};
    for (size_t i = 0; i < count; i++) {
        bool missing = false;
        if (!is_missing(worker, &missed[i], &missing, err))
            return false;
        if (!missing)
            continue;
        if (!sleep_until(u, next))
            return true;
        if (!ask_again(worker, &missed[i], err))
            return false;
        next = deadline_in(REDELIVERY_SPACING_MS);
        complete_until_ms = MIN_OF(complete_until_ms, missed[i].first_ms);
    }
    return position_advance(worker->db, complete_until_ms, now_ms, err);
}

static void *do_chores(void *context)
{
    struct upkeep *u = context;
    int64_t interval_ms = u->worker->options.catch_up_ms;
    struct deadline next_tidy = deadline_in(0);
    struct deadline next_catch_up = interval_ms ? deadline_in(FIRST_CATCH_UP_MS) : DEADLINE_NEVER;

    struct deadline next_verify = deadline_in(VERIFY_INTERVAL_MS);
    while (sleep_until(u, deadline_earlier(next_tidy, next_catch_up))) {
        if (deadline_passed(next_verify)) {
            faults_verify_database(u->worker->settings);
            next_verify = deadline_in(VERIFY_INTERVAL_MS);
        }
        if (deadline_passed(next_tidy)) {
            tidy(u);
            next_tidy = deadline_in(TIDY_INTERVAL_MS);
        }
        if (deadline_passed(next_catch_up)) {
            struct error err = {0};
            if (!catch_up(u, &err))
                log_warn("looking for missed deliveries: %s", err.message);
            int64_t asked_ms = github_app_retry_after_ms(u->worker->app);
            next_catch_up = deadline_in(MAX_OF(interval_ms, asked_ms));
        }
    }
    return NULL;
}

bool upkeep_start(const struct worker *worker, struct upkeep **out, struct error *err)
{
    struct upkeep *u = xcalloc(1, sizeof *u);
    u->worker = worker;
    pthread_mutex_init(&u->mutex, NULL);
    pthread_cond_init(&u->wake, NULL);
    if (!thread_start(do_chores, u, &u->thread, err)) {
        free(u);
        return false;
    }
    *out = u;
    return true;
}

void upkeep_free(struct upkeep *u)
{
    if (!u)
        return;
    {
        LOCKED(&u->mutex);
        u->stopping = true;
        pthread_cond_signal(&u->wake);
    }
    pthread_join(u->thread, NULL);
    free(u);
}
