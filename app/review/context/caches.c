#include "app/review/context/caches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"

bool caches_are_private(const struct review *review)
{
    return settings_is_set(review->settings, "GATEWAY_PRIVATE") &&
           review_request_is_trusted(review->request);
}

char *caches_name(const struct review *review)
{
    return xasprintf("%s%s", review->request->cache_key,
                     caches_are_private(review) ? "-private" : "");
}

static int64_t max_age_ms(const struct review *review)
{
    return settings_number(review->settings, "REVIEW_BASE_CACHE_HOURS") * HOUR_MS;
}

char *caches_shared_results(const struct review *review)
{
    const char *key = review->request->cache_key;
    const char *data_dir = settings_get(review->settings, "DATA_DIR");
    if (max_age_ms(review) == 0 || data_dir == NULL || !text_is_name(span_of(key), "-_"))
        return NULL;
    AUTO_FREE char *name = caches_name(review);
    return xasprintf("%s/base-results/%s", data_dir, name);
}

char *caches_own_results(const struct review *review)
{
    const struct review_request *request = review->request;
    AUTO_FREE char *shared = caches_shared_results(review);
    if (shared != NULL && request->pull != NULL)
        return xasprintf("%s/pull-%" PRId64, shared, request->pull->number);
    bool is_of_merge_queue = request->kind == REQUEST_REVIEW && request->source.api_url != NULL;
    return is_of_merge_queue || request->kind == REQUEST_WARM ? NULL : TAKE(shared);
}

/* Appends the folders that have not been written to for as long to `idle`. */
static bool remove_stale(const char *folder, int64_t age_ms, struct strlist *idle,
                         struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(folder, &names, err))
        return err->kind == ERR_NOT_FOUND;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        bool for_plan = span_ends(span_of(path), CACHES_FOR_PLAN);
        int64_t since_ms = clock_unix_ms() - (for_plan ? CACHES_FOR_PLAN_MAX_AGE_MS : age_ms);
        struct stat info;
        if (lstat(path, &info) < 0 || info.st_mtime * SECOND_MS >= since_ms)
            continue;
        if (S_ISDIR(info.st_mode))
            strlist_add(idle, path);
        else if (!fs_remove_tree(path, err))
            return false;
    }
    return true;
}

static bool sweep(const struct review *review, const char *own, struct error *err)
{
    AUTO_FREE char *shared = caches_shared_results(review);
    AUTO_STRLIST pulls = {0};
    if (review->request->pull != NULL)
        strlist_add(&pulls, own);
    if (!remove_stale(shared, max_age_ms(review), &pulls, err))
        return false;
    for (size_t i = 0; i < pulls.len; i++) {
        AUTO_STRLIST deeper = {0};
        if (!remove_stale(pulls.items[i], max_age_ms(review), &deeper, err))
            return false;
        rmdir(pulls.items[i]); /* if it is empty */
    }
    return true;
}

static bool is_result_name(struct span name)
{
    return text_is_name(name, "-_.") && !span_starts(name, ".") &&
           (span_ends(name, ".json") || span_ends(name, CACHES_FOR_PLAN));
}

bool caches_keep_result(const struct review *review, const char *name, struct span text,
                        struct error *err)
{
    AUTO_FREE char *folder = caches_own_results(review);
    if (folder == NULL || !is_result_name(span_of(name)))
        return error_set(err, ERR_REFUSED, "no result is kept under that name");
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return fs_make_dirs(folder, 0700, err) && fs_write(path, text, 0600, err) &&
           sweep(review, folder, err);
}
