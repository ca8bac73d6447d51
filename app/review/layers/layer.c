#include "app/review/layers/layer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "app/review/config/config.h"
#include "app/review/context/caches.h"
#include "app/review/layers/transfer.h"
#include "base/fs.h"
#include "base/log.h"

/* Raise it when a layer's note, or the way in which one is built, changes. */
#define FORMAT 2
#define PREFIX_DIGITS 16
#define RECHECK_TIMEOUT_MS (2 * MINUTE_MS)
#define OUTAGE_MS (30 * MINUTE_MS)
#define MAX_NOTE_BYTES (2 * LAYER_MAX_INPUTS_BYTES)

static const struct field step_fields[] = {
    {FIELD(layer_step, duration_ms, INT, REQUIRED)},
    {FIELD(layer_step, output, TEXT, OPTIONAL)},
    {FIELD(layer_step, refused, TEXTS, REQUIRED)},
    {0},
};
static const struct shape step_shape = {sizeof(struct layer_step), step_fields, NULL};

static const struct field layer_fields[] = {
    {FIELD(layer, made_ms, INT, REQUIRED)},
    {FIELD(layer, steps, ARRAY, REQUIRED), .shape = &step_shape,
     .count = offsetof(struct layer, step_count)},
    {FIELD(layer, advice, TEXT, OPTIONAL)},
    {FIELD(layer, commit, TEXT, OPTIONAL)},
    {FIELD(layer, repositories, TEXTS, REQUIRED)},
    {FIELD(layer, answers, TEXTS, REQUIRED)},
    {0},
};
static const struct shape layer_shape = {sizeof(struct layer), layer_fields, NULL};

struct layer *layer_new(void)
{
    struct layer *layer = xcalloc(1, sizeof *layer);
    layer->made_ms = clock_unix_ms();
    layer->inputs = BUF_INIT(LAYER_MAX_INPUTS_BYTES);
    return layer;
}

void layer_free(struct layer *layer)
{
    if (layer == NULL)
        return;
    snapshot_free(layer->snapshot);
    buf_release(&layer->inputs);
    codec_release(&layer_shape, layer);
    free(layer);
}

int64_t layer_max_age_ms(const struct review *review)
{
    return settings_number(review->settings, "REVIEW_LAYER_HOURS") * HOUR_MS;
}

char *layer_root(const struct review *review)
{
    return xasprintf("%s/layers", settings_get(review->settings, "DATA_DIR"));
}

char *layer_folder(const struct review *review, enum step last)
{
    AUTO_FREE char *root = layer_root(review);
    AUTO_FREE char *name = caches_name(review);
    bool is_shared = last == STEP_TOOLS && !caches_are_private(review);
    return xasprintf("%s/%s", root, is_shared ? "tools" : name);
}

/* Without a download, `tools` only writes a few scripts. */
static bool is_worth_keeping(const struct plan *plan, enum step last)
{
    bool downloads = last == STEP_SETUP || plan->packages.len > 0;
    for (size_t i = 0; i < plan->tool_count; i++)
        downloads |= plan->tools[i].fetched;
    return downloads && plan_command(plan, last) != NULL;
}

/* What was set up with a private registry is only for those who may use it too. */
static json_t *private_access(const struct review *review)
{
    const struct review_request *request = review->request;
    if (!caches_are_private(review))
        return json_null();
    return json_text(span_of(request->repository));
}

static bool hash_parts(const json_t *parts, char out[static SHA256_HEX_SIZE])
{
    AUTO_FREE char *text = json_dumps(parts, JSON_SORT_KEYS);
    crypto_sha256_hex(span_of(text), out);
    return text != NULL;
}

/* All of a key that is known before the repository is read. */
static json_t *conditions_of(const struct review *review)
{
    return json_pack("[i s s o o]", FORMAT, snapshot_template_key(review->template),
                     transfer_version(), private_access(review),
                     settings_export(review->settings, (const char *const[]){"GATEWAY_", NULL}));
}

char *layer_prefix(const struct review *review, enum step last)
{
    AUTO_JSON conditions = conditions_of(review);
    AUTO_FREE char *folder = layer_folder(review, last);
    char digest[SHA256_HEX_SIZE];
    hash_parts(conditions, digest);
    return xasprintf("%s/%.*s", folder, PREFIX_DIGITS, digest);
}

char *layer_stem(const struct review *review, const struct plan *plan, enum step last)
{
    if (!is_worth_keeping(plan, last))
        return NULL;
    AUTO_JSON parts = json_pack("[o I O]", conditions_of(review),
                                (json_int_t)review->config->timeout_ms, plan->env);
    for (enum step step = 0; step <= last; step++)
        json_array_append_new(parts, json_text(span_of(plan_command(plan, step))));
    char key[SHA256_HEX_SIZE];
    if (!hash_parts(parts, key))
        return NULL;
    AUTO_FREE char *prefix = layer_prefix(review, last);
    return xasprintf("%s%s", prefix, key);
}

static int newest_first(const void *a, const void *b)
{
    struct stat first = {0}, second = {0};
    stat(*(char *const *)a, &first);
    stat(*(char *const *)b, &second);
    return (second.st_mtime > first.st_mtime) - (second.st_mtime < first.st_mtime);
}

void layer_list_bases(const struct review *review, const char *start, struct strlist *paths)
{
    AUTO_FREE char *folder = layer_folder(review, STEP_SETUP);
    AUTO_STRLIST names = {0};
    struct error ignored = {0};
    if (!fs_list(folder, &names, &ignored))
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, names.items[i]);
        if (span_starts(span_of(path), start) && strchr(names.items[i], '-') != NULL)
            strlist_add(paths, path);
    }
    if (paths->len > 1)
        qsort(paths->items, paths->len, sizeof *paths->items, newest_first);
}

bool layer_is_current(const struct review *review, const struct layer *layer)
{
    struct deadline by = deadline_earlier(review->by, deadline_in(RECHECK_TIMEOUT_MS));
    return gateway_answers_hold(review->gateway, &layer->answers, by);
}

/* Paths need not be UTF-8, so the inputs follow the JSON. */
static void encode_note(const struct layer *layer, struct buf *out)
{
    AUTO_JSON encoded = codec_encode(&layer_shape, layer);
    json_add_to_buf(out, encoded);
    buf_add_byte(out, '\0');
    buf_add(out, buf_span(&layer->inputs));
}

static bool decode_note(struct span note, struct layer *layer, struct error *err)
{
    struct span text = {0};
    AUTO_JSON parsed = NULL;
    span_take_field(&note, '\0', &text);
    if (!json_parse(text, &parsed, err) || !codec_decode(&layer_shape, parsed, layer, err))
        return false;
    if (layer->step_count != 1 + (layer->commit != NULL ? STEP_SETUP : STEP_TOOLS))
        return error_set(err, ERR_INVALID, "its steps are not those of a layer");
    buf_add(&layer->inputs, note);
    return buf_check(&layer->inputs, "its list of inputs", err);
}

static bool is_young(int64_t made_ms, int64_t max_age_ms)
{
    int64_t age_ms = clock_unix_ms() - made_ms;
    return age_ms > -MINUTE_MS && age_ms < max_age_ms;
}

static void warn_unless_missing(const struct error *err)
{
    if (err->kind != ERR_NOT_FOUND)
        log_warn("a kept layer is not used: %s", err->message);
}

struct layer *layer_read(const struct review *review, const char *path)
{
    AUTO_BUF note = BUF_INIT(MAX_NOTE_BYTES);
    AUTO(layer) layer = layer_new();
    struct error err = {0};
    if (!kept_read_note(path, &note, &err) || !decode_note(buf_span(&note), layer, &err)) {
        warn_unless_missing(&err);
        return NULL;
    }
    return is_young(layer->made_ms, layer_max_age_ms(review)) ? TAKE(layer) : NULL;
}

bool layer_load(const struct review *review, const char *image, const char *path,
                struct layer *layer)
{
    AUTO_BUF note = BUF_INIT(MAX_NOTE_BYTES);
    AUTO_BUF expected = BUF_INIT(MAX_NOTE_BYTES);
    AUTO(snapshot) snapshot = NULL;
    struct error err = {0};
    if (!sandbox_load(review->sandbox, image, path, &note, &snapshot, &err)) {
        warn_unless_missing(&err);
        return false;
    }
    encode_note(layer, &expected);
    if (note.len != expected.len || memcmp(buf_str(&note), buf_str(&expected), note.len) != 0)
        return false;
    layer->snapshot = TAKE(snapshot);
    return true;
}

bool layer_keep(const struct layer *layer, const char *path, struct error *err)
{
    AUTO_BUF note = BUF_INIT(MAX_NOTE_BYTES);
    encode_note(layer, &note);
    return buf_check(&note, "the layer's note", err) &&
           snapshot_keep(layer->snapshot, path, buf_span(&note), err);
}

bool layer_read_mark(const char *stem, const char *suffix, int64_t max_age_ms, struct buf *out)
{
    AUTO_FREE char *path = xasprintf("%s%s", stem, suffix);
    struct stat info;
    struct error ignored = {0};
    return stat(path, &info) == 0 && is_young(info.st_mtime * SECOND_MS, max_age_ms) &&
           fs_read(path, out, &ignored);
}

bool layer_had_outage(const char *stem)
{
    AUTO_BUF commit = BUF_INIT(KIB);
    return layer_read_mark(stem, LAYER_OUTAGE_MARK, OUTAGE_MS, &commit);
}

bool layer_is_in_vain(const struct review *review, const char *stem)
{
    AUTO_BUF inputs = BUF_INIT(LAYER_MAX_INPUTS_BYTES);
    return layer_read_mark(stem, LAYER_INPUTS_MARK, layer_max_age_ms(review), &inputs) &&
           layer_inputs_are_unknown(buf_span(&inputs));
}

/* A layer holds a VM's memory, and what was installed. */
bool layer_has_room(const struct review *review)
{
    AUTO_FREE char *folder = layer_folder(review, STEP_SETUP);
    struct statvfs disk;
    if (statvfs(folder, &disk) < 0)
        return false;
    uint64_t memory_bytes = (uint64_t)settings_number(review->settings, "SANDBOX_MEMORY");
    return disk.f_bavail * disk.f_frsize >= memory_bytes + GIB;
}

bool layer_inputs_are_unknown(struct span inputs)
{
    return span_starts(inputs, "*");
}
