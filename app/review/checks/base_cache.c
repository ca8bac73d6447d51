#include "app/review/checks/base_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/review/config/config.h"
#include "app/review/context/caches.h"
#include "app/review/context/monitor.h"
#include "app/review/repo/parts.h"
#include "base/crypto.h"
#include "base/fs.h"
#include "base/log.h"
#include "sandbox/sandbox.h"

/* Raise it when an entry's fields or their meaning change. */
#define FORMAT 5
#define MAX_ENTRY_BYTES CACHES_MAX_RESULT_BYTES

/* One run that stands for all that were made. */
struct entry {
    int64_t exit_code;
    int64_t duration_ms;
    char *output;
    char *results; /* as in sandbox/wire/results.h */
    struct strlist refused;
};

static const struct field entry_fields[] = {
    {FIELD(entry, exit_code, INT, REQUIRED)}, {FIELD(entry, duration_ms, INT, REQUIRED)},
    {FIELD(entry, output, TEXT, REQUIRED)},   {FIELD(entry, results, TEXT, REQUIRED)},
    {FIELD(entry, refused, TEXTS, REQUIRED)}, {0},
};
static const struct shape entry_shape = {sizeof(struct entry), entry_fields, NULL};

struct names {
    struct strlist names;
};

static const struct field names_fields[] = {{FIELD(names, names, TEXTS, REQUIRED)}, {0}};
static const struct shape names_shape = {sizeof(struct names), names_fields, NULL};

struct base_cache {
    const struct review *review;
    char *folders[2]; /* its own, and the shared one; either may be NULL */
    char conditions[SHA256_HEX_SIZE];
    char plan[SHA256_HEX_SIZE];
    int64_t max_age_ms;
    bool is_cold; /* it gives nothing, but still takes what is newer */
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
    /* After a conflict, a fork's setup is denied github.com. */
    buf_add_be32(&key, !review_request_is_trusted(review->request) && !review->merged);
    add_gateway_settings(&key, review->settings);
    const struct parts *parts = review->parts;
    buf_add_be32(&key, (uint32_t)(parts->has_submodules << 1 | parts->base_lacks_lfs));
    buf_add_be64(&key, parts->missing[SIDE_BASE].len);
    for (size_t i = 0; i < parts->missing[SIDE_BASE].len; i++)
        add_field(&key, parts->missing[SIDE_BASE].items[i]);
    for (size_t i = 0; i < STEP_COUNT; i++)
        add_field(&key, plan_command(plan, (enum step)i));
    AUTO_FREE char *env = json_dumps(plan->env, JSON_SORT_KEYS);
    add_field(&key, env);
    crypto_sha256_hex(buf_span(&key), out);
}

static void hash_plan(const struct review *review, const struct plan *plan,
                      char out[static SHA256_HEX_SIZE])
{
    AUTO_BUF key = BUF_INIT(SIZE_MAX - 1);
    add_field(&key, review->config->image);
    for (size_t i = 0; i < STEP_COUNT; i++)
        add_field(&key, plan_command(plan, (enum step)i));
    for (size_t i = 0; i < plan->check_count; i++)
        add_field(&key, plan->checks[i].command);
    crypto_sha256_hex(buf_span(&key), out);
}

struct base_cache *base_cache_new(const struct review *review, const struct plan *plan,
                                  int64_t max_age_ms)
{
    struct base_cache *cache = xcalloc(1, sizeof *cache);
    if (max_age_ms == 0)
        return cache;
    cache->review = review;
    cache->folders[0] = caches_own_results(review);
    cache->folders[1] = caches_shared_results(review);
    cache->max_age_ms = max_age_ms;
    cache->is_cold = review->request->cold;
    hash_conditions(review, plan, cache->conditions);
    hash_plan(review, plan, cache->plan);
    return cache;
}

void base_cache_free(struct base_cache *cache)
{
    for (size_t i = 0; cache != NULL && i < ARRAY_LEN(cache->folders); i++)
        free(cache->folders[i]);
    free(cache);
}

static char *entry_name(const struct base_cache *cache, const char *kind, const char *command)
{
    AUTO_FREE char *key = xasprintf("%s %s %s", cache->conditions, kind, command);
    char name[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(key), name);
    return xasprintf("%s.json", name);
}

static bool is_older(const char *path, int64_t max_age_ms)
{
    struct stat info;
    return stat(path, &info) == 0 && clock_unix_ms() - info.st_mtime * SECOND_MS > max_age_ms;
}

static bool read_entry(const struct base_cache *cache, const char *name, int64_t max_age_ms,
                       struct buf *out)
{
    for (size_t i = 0; i < ARRAY_LEN(cache->folders); i++) {
        if (cache->folders[i] == NULL)
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", cache->folders[i], name);
        struct error ignored = {0};
        buf_truncate(out, 0);
        if (!cache->is_cold && !is_older(path, max_age_ms) && fs_read(path, out, &ignored))
            return true;
    }
    return false;
}

static void recall(const struct entry *entry, struct tally *out)
{
    struct trial trial = {
        .ending = entry->exit_code == 0 ? END_PASSED : END_FAILED,
        .exit_code = (int)entry->exit_code,
        .duration_ms = entry->duration_ms,
        .output = entry->output,
        .results = results_parse(span_of(entry->results)),
        .refused = entry->refused,
    };
    tally_add(out, &trial);
    out->remembered = true;
}

static bool load(const struct base_cache *cache, const char *kind, const char *command,
                 const struct shape *shape, void *out)
{
    AUTO_FREE char *name = entry_name(cache, kind, command);
    AUTO_BUF text = BUF_INIT(MAX_ENTRY_BYTES);
    AUTO_JSON saved = NULL;
    struct error ignored = {0};
    return read_entry(cache, name, cache->max_age_ms, &text) &&
           json_parse(buf_span(&text), &saved, &ignored) &&
           codec_decode(shape, saved, out, &ignored);
}

bool base_cache_load(const struct base_cache *cache, const char *kind, const char *command,
                     struct tally *out)
{
    struct entry entry = {0};
    bool found = load(cache, kind, command, &entry_shape, &entry);
    if (found)
        recall(&entry, out);
    codec_release(&entry_shape, &entry);
    return found;
}

bool base_cache_load_names(const struct base_cache *cache, const char *kind, struct strlist *out)
{
    struct names kept = {0};
    bool found = load(cache, kind, "", &names_shape, &kept);
    for (size_t i = 0; found && i < kept.names.len; i++)
        strlist_add_once(out, kept.names.items[i]);
    codec_release(&names_shape, &kept);
    return found;
}

/* A test that passed in any run must be accounted for, unless its name changes each time. */
static char *results_text(const struct tally *tally)
{
    const struct results *shown = &tally->shown.results;
    AUTO_BUF text = BUF_INIT(RESULTS_MAX_BYTES);
    int64_t skipped = shown->skipped;
    for (size_t i = 0; i < tally->tests.count; i++) {
        const struct test *test = &tally->tests.items[i];
        const char *letters = test->is_group ? "pfS" : "PFS";
        char letter = letters[test->passes > 0 ? 0 : test->failures > 0 ? 1 : 2];
        skipped -= letter == 'S';
        if (tally->runs == 1 || test_sightings(test) > 1)
            buf_addf(&text, "%c %s\n", letter, test->name);
    }
    enum results_state state = text.overflowed ? RESULTS_DAMAGED : shown->state;
    return xasprintf("results %s %" PRId64 " %" PRId64 "\n%s", results_state_names[state],
                     shown->unnamed, MAX_OF(skipped, 0), buf_str(&text));
}

static bool is_worth_keeping(const struct tally *tally)
{
    bool is_steady = tally->failures == 0 || tally_always_fails(tally);
    return tally->runs > 0 && is_steady && tally->stopped == 0;
}

static void write_entry(const struct base_cache *cache, const char *name, struct span text)
{
    struct error err = {0};
    if (!monitor_keep_result(cache->review, name, text, &err))
        log_warn("keeping a result of the base: %s", err.message);
}

static void store(const struct base_cache *cache, const char *kind, const char *command,
                  const struct shape *shape, const void *object)
{
    AUTO_FREE char *name = entry_name(cache, kind, command);
    AUTO_JSON saved = codec_encode(shape, object);
    AUTO_BUF text = BUF_INIT(MAX_ENTRY_BYTES);
    json_add_to_buf(&text, saved);
    if (!text.overflowed)
        write_entry(cache, name, buf_span(&text));
}

void base_cache_store(const struct base_cache *cache, const char *kind, const char *command,
                      const struct tally *tally)
{
    if (cache->folders[0] == NULL || !is_worth_keeping(tally))
        return;
    AUTO_FREE char *results = results_text(tally);
    const struct entry entry = {tally->shown.exit_code, tally->shown.duration_ms,
                                tally->shown.output, results, tally->refused};
    store(cache, kind, command, &entry_shape, &entry);
}

void base_cache_store_names(const struct base_cache *cache, const char *kind,
                            const struct strlist *names)
{
    if (cache->folders[0] != NULL)
        store(cache, kind, "", &names_shape, &(struct names){*names});
}

static char *name_for_plan(const struct base_cache *cache, const char *kind)
{
    return xasprintf("%s-%s" CACHES_FOR_PLAN, cache->plan, kind);
}

char *base_cache_load_for_plan(const struct base_cache *cache, const char *kind, int64_t max_age_ms)
{
    AUTO_FREE char *name = name_for_plan(cache, kind);
    AUTO_BUF text = BUF_INIT(MAX_ENTRY_BYTES);
    bool found = read_entry(cache, name, MIN_OF(max_age_ms, CACHES_FOR_PLAN_MAX_AGE_MS), &text);
    return found ? buf_take(&text) : NULL;
}

void base_cache_store_for_plan(const struct base_cache *cache, const char *kind, const char *text)
{
    if (cache->folders[0] == NULL)
        return;
    AUTO_FREE char *name = name_for_plan(cache, kind);
    write_entry(cache, name, span_of(text));
}

static struct base_cache shared_part(const struct base_cache *cache)
{
    struct base_cache shared = *cache;
    shared.folders[0] = NULL;
    return shared;
}

bool base_cache_shares_names(const struct base_cache *cache, const char *kind)
{
    const struct base_cache shared = shared_part(cache);
    AUTO_STRLIST names = {0};
    return base_cache_load_names(&shared, kind, &names);
}

bool base_cache_shares_for_plan(const struct base_cache *cache, const char *kind, const char *text)
{
    const struct base_cache shared = shared_part(cache);
    AUTO_FREE char *kept = base_cache_load_for_plan(&shared, kind, INT64_MAX);
    return kept != NULL && strcmp(kept, text) == 0;
}
