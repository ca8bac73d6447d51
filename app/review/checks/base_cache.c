#include "app/review/checks/base_cache.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"
#include "sandbox/sandbox.h"

/* Raise it when an entry's fields or their meaning change. */
#define FORMAT 2
#define MAX_ENTRY_BYTES (16 * MIB)

struct base_cache {
    char *folder; /* NULL when nothing is kept */
    char conditions[SHA256_HEX_SIZE];
    int64_t max_age_ms;
};

/* With its length, so that no two lists of fields give the same bytes. */
static void add_field(struct buf *key, const char *text)
{
    buf_add_be64(key, span_of(text).len);
    buf_add(key, span_of(text));
}

/* They decide what setup gets, and which names are refused. */
static void add_gateway_settings(struct buf *key, const struct settings *settings)
{
    AUTO_JSON gateway = settings_export(settings, (const char *const[]){"GATEWAY_", NULL});
    AUTO_FREE char *text = json_dumps(gateway, JSON_SORT_KEYS);
    add_field(key, text);
}

static void hash_conditions(const struct review *review, const struct plan *plan,
                            char out[static SHA256_HEX_SIZE])
{
    AUTO_BUF key = BUF_INIT(SIZE_MAX - 1);
    buf_add_be32(&key, FORMAT);
    add_field(&key, review->tested[SIDE_BASE]);
    add_field(&key, snapshot_template_key(review->fetched));
    buf_add_be64(&key, (uint64_t)review->config->timeout_ms);
    /* A fork's setup may be denied a private registry. */
    buf_add_be32(&key, !review_request_is_trusted(review->request));
    add_gateway_settings(&key, review->settings);
    for (size_t i = 0; i < STEP_COUNT; i++)
        add_field(&key, plan->steps[i]);
    for (size_t i = 0; i < review->config->env.len; i++)
        add_field(&key, review->config->env.items[i]);
    crypto_sha256_hex(buf_span(&key), out);
}

struct base_cache *base_cache_new(const struct review *review, const struct plan *plan,
                                  int64_t max_age_ms)
{
    struct base_cache *cache = xcalloc(1, sizeof *cache);
    const char *repository = review->request->cache_key;
    const char *data_dir = settings_get(review->settings, "DATA_DIR");
    if (max_age_ms == 0 || data_dir == NULL || !text_is_name(span_of(repository), "-_.") ||
        repository[0] == '.')
        return cache;
    cache->folder = xasprintf("%s/base-results/%s", data_dir, repository);
    cache->max_age_ms = max_age_ms;
    hash_conditions(review, plan, cache->conditions);
    return cache;
}

void base_cache_free(struct base_cache *cache)
{
    if (cache != NULL)
        free(cache->folder);
    free(cache);
}

static char *entry_path(const struct base_cache *cache, const char *kind, const char *command)
{
    AUTO_FREE char *key = xasprintf("%s %s %s", cache->conditions, kind, command);
    char name[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(key), name);
    return xasprintf("%s/%s.json", cache->folder, name);
}

static bool is_stale(const struct base_cache *cache, const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 &&
           clock_unix_ms() - info.st_mtime * SECOND_MS > cache->max_age_ms;
}

bool base_cache_load(const struct base_cache *cache, const char *kind, const char *command,
                     struct tally *out)
{
    if (cache->folder == NULL)
        return false;
    AUTO_FREE char *path = entry_path(cache, kind, command);
    AUTO_BUF text = BUF_INIT(MAX_ENTRY_BYTES);
    AUTO_JSON saved = NULL;
    struct error ignored = {0};
    return !is_stale(cache, path) && fs_read(path, &text, &ignored) &&
           json_parse(buf_span(&text), &saved, &ignored) && tally_load(saved, out);
}

static bool remove_stale(const struct base_cache *cache, struct error *err)
{
    AUTO_STRLIST names = {0};
    if (!fs_list(cache->folder, &names, err))
        return false;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", cache->folder, names.items[i]);
        if (is_stale(cache, path) && !fs_remove_tree(path, err))
            return false;
    }
    return true;
}

void base_cache_store(const struct base_cache *cache, const char *kind, const char *command,
                      const struct tally *tally)
{
    if (cache->folder == NULL || tally->runs == 0)
        return;
    AUTO_FREE char *path = entry_path(cache, kind, command);
    AUTO_JSON saved = tally_save(tally);
    AUTO_BUF text = BUF_INIT(MAX_ENTRY_BYTES);
    json_add_to_buf(&text, saved);
    struct error err = {0};
    if (!buf_check(&text, "the result", &err) || !fs_make_dirs(cache->folder, 0700, &err) ||
        !fs_write(path, buf_span(&text), 0600, &err) || !remove_stale(cache, &err))
        log_warn("keeping a result of the base: %s", err.message);
}
