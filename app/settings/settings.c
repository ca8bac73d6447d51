#include "app/settings/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/settings/env_file.h"
#include "app/settings/setting_names.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"
#include "base/url.h"

#define PREFIX "GLOVEBOX_"
#define SECRET_MAX_BYTES (64 * KIB)

struct settings {
    json_t *values;            /* names without the prefix; no value is empty */
    const char *const *wanted; /* while loading */
};

static bool has_prefix(struct span name, const char *const *prefixes)
{
    while (*prefixes != NULL && !span_starts(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* A setting whose name ends like this is a secret, and may come from a file. */
static bool is_secret(struct span name)
{
    static const char *const endings[] = {
        "_SECRET", "_SECRET_PREVIOUS", "_API_KEY",     "_PRIVATE_KEY",
        "_TOKEN",  "_CREDENTIALS",     "DATABASE_URL", "PROXY",
    };
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        if (span_ends(name, endings[i]))
            return !span_is(name, "NO_PROXY");
    }
    return false;
}

static struct span without_file_suffix(struct span name)
{
    struct span secret = span_head(name, name.len - MIN_OF(name.len, strlen("_FILE")));
    return span_ends(name, "_FILE") && is_secret(secret) ? secret : name;
}

static bool put(struct settings *s, struct span name, struct span value, struct error *err)
{
    if (!span_skip(&name, PREFIX) || value.len == 0)
        return true;
    if (s->wanted != NULL && !has_prefix(name, s->wanted) && !span_ends(name, "_DIR"))
        return true;
    AUTO_FREE char *key = span_dup(name);
    if (!text_is_utf8(value) || span_has_byte(value, '\0'))
        return error_set(err, ERR_INVALID, PREFIX "%s is not UTF-8 text", key);
    json_put(s->values, key, json_text(value));
    return true;
}

static bool is_known(struct span name)
{
    const char *const *known = setting_names;
    while (*known != NULL && !span_is(without_file_suffix(name), *known))
        known++;
    return *known != NULL;
}

static bool load_file(struct settings *s, const char *path, struct error *err)
{
    AUTO_BUF text = BUF_INIT(ENV_FILE_MAX_BYTES);
    AUTO_JSON entries = json_object();
    if (!fs_read(path, &text, err))
        return error_wrap(err, "--env-file");
    if (!env_file_parse(buf_span(&text), entries, err))
        return error_wrap(err, "%s", path);
    const char *name;
    json_t *value;
    json_object_foreach (entries, name, value) {
        if (!span_starts(span_of(name), PREFIX) && is_known(span_of(name)))
            log_warn("%s: %s is ignored; did you mean " PREFIX "%s?", path, name, name);
        if (!put(s, span_of(name), span_of(json_string_value(value)), err))
            return false;
    }
    return true;
}

/* A secret in the environment replaces the file's, in whichever form each has it. */
static bool load_environment(struct settings *s, struct error *err)
{
    AUTO_JSON from_file = s->values;
    s->values = json_object();
    for (char **entry = environ; *entry != NULL; entry++) {
        struct span value = span_of(*entry);
        struct span name;
        if (span_take_field(&value, '=', &name) && !put(s, name, value, err))
            return false;
    }
    const char *key;
    json_t *value;
    json_object_foreach (s->values, key, value) {
        AUTO_FREE char *plain = span_dup(without_file_suffix(span_of(key)));
        AUTO_FREE char *in_file = xasprintf("%s_FILE", plain);
        json_object_del(from_file, plain);
        json_object_del(from_file, in_file);
    }
    json_object_update_missing(s->values, from_file);
    return true;
}

static bool load_secret(struct settings *s, struct span name, const char *path, struct error *err)
{
    AUTO_FREE char *full = xasprintf(PREFIX "%.*s", SPAN_ARG(name));
    if (json_object_getn(s->values, name.data, name.len) != NULL)
        return error_set(err, ERR_INVALID, "both %s and %s_FILE are set", full, full);
    AUTO_BUF text = BUF_INIT(SECRET_MAX_BYTES);
    if (!fs_read(path, &text, err))
        return error_wrap(err, "%s_FILE", full);
    struct span secret = span_trim(text_skip_bom(buf_span(&text)));
    if (secret.len == 0)
        return error_set(err, ERR_INVALID, "%s_FILE: %s is empty", full, path);
    return put(s, span_of(full), secret, err);
}

static bool load_secrets(struct settings *s, struct error *err)
{
    AUTO_JSON given = json_copy(s->values);
    const char *key;
    json_t *value;
    json_object_foreach (given, key, value) {
        struct span name = without_file_suffix(span_of(key));
        if (!span_is(name, key) && !load_secret(s, name, json_string_value(value), err))
            return false;
    }
    return true;
}

static void hide_secrets(const struct settings *s)
{
    const char *name;
    json_t *value;
    json_object_foreach (s->values, name, value) {
        if (is_secret(span_of(name)))
            log_hide(json_string_value(value));
    }
}

static char *default_data_dir(void)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (span_starts(span_of(state), "/"))
        return xasprintf("%s/glovebox", state);
    if (span_starts(span_of(home), "/"))
        return xasprintf("%s/.local/state/glovebox", home);
    return xstrdup("/var/lib/glovebox");
}

/* A build that is not installed keeps its images beside the program. */
static char *default_image_dir(const char *data_dir)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (self != NULL) {
        AUTO_FREE char *beside = xasprintf("%.*s/images", (int)(strrchr(self, '/') - self), self);
        if (access(beside, X_OK) == 0)
            return TAKE(beside);
    }
    return xasprintf("%s/images", data_dir);
}

static bool settle_folder(struct settings *s, const char *name, const char *fallback,
                          struct error *err)
{
    const char *path = settings_get(s, name, fallback);
    AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (path[0] != '/' && here == NULL)
        return error_errno(err, PREFIX "%s is relative to a folder that cannot be found", name);
    AUTO_FREE char *absolute = here == NULL ? xstrdup(path) : xasprintf("%s/%s", here, path);
    json_put_str(s->values, name, absolute);
    return true;
}

static bool settle_folders(struct settings *s, struct error *err)
{
    AUTO_FREE char *data_dir = default_data_dir();
    if (!settle_folder(s, "DATA_DIR", data_dir, err))
        return false;
    AUTO_FREE char *image_dir = default_image_dir(settings_get(s, "DATA_DIR", data_dir));
    return settle_folder(s, "IMAGE_DIR", image_dir, err);
}

bool settings_load(const char *env_file, const char *const *wanted, struct settings **out,
                   struct error *err)
{
    AUTO(settings) s = settings_import(NULL);
    s->wanted = wanted;
    if ((env_file != NULL && !load_file(s, env_file, err)) || !load_environment(s, err) ||
        !load_secrets(s, err) || !settle_folders(s, err))
        return false;
    hide_secrets(s);
    *out = TAKE(s);
    return true;
}

void settings_free(struct settings *s)
{
    if (s == NULL)
        return;
    json_decref(s->values);
    free(s);
}

void settings_warn_misspelt(const struct settings *s)
{
    const char *name;
    json_t *value;
    json_object_foreach (s->values, name, value) {
        const char *nearest = text_nearest(name, setting_names);
        if (nearest != NULL && !is_known(span_of(name)) &&
            !span_starts(span_of(name), "GATEWAY_PRIVATE_"))
            log_warn(PREFIX "%s is not a setting; did you mean " PREFIX "%s?", name, nearest);
    }
}

json_t *settings_export(const struct settings *s, const char *const *prefixes)
{
    json_t *exported = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (s->values, name, value) {
        if (has_prefix(span_of(name), prefixes))
            json_put_str(exported, name, json_string_value(value));
    }
    return exported;
}

struct settings *settings_import(const json_t *exported)
{
    struct settings *s = xcalloc(1, sizeof *s);
    s->values = json_is_object(exported) ? json_deep_copy(exported) : json_object();
    hide_secrets(s);
    return s;
}

const char *settings_get(const struct settings *s, const char *name, const char *fallback)
{
    const char *value = json_string_value(json_object_get(s->values, name));
    return value == NULL ? fallback : value;
}

bool settings_require(const struct settings *s, const char *name, const char **out,
                      struct error *err)
{
    const char *value = settings_get(s, name, NULL);
    if (value != NULL) {
        *out = value;
        return true;
    }
    if (is_secret(span_of(name)))
        return error_set(err, ERR_INVALID, PREFIX "%s is not set, nor is " PREFIX "%s_FILE", name,
                         name);
    return error_set(err, ERR_INVALID, PREFIX "%s is not set", name);
}

static int index_of(const char *value, const char *const *choices)
{
    for (int i = 0; choices[i] != NULL; i++) {
        if (span_is_nocase(span_trim(span_of(value)), choices[i]))
            return i;
    }
    return -1;
}

bool settings_flag(const struct settings *s, const char *name, bool *out, struct error *err)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    const char *value = settings_get(s, name, NULL);
    if (value == NULL)
        return true;
    int index = index_of(value, words);
    if (index < 0)
        return error_set(err, ERR_INVALID, PREFIX "%s must be 1 or 0, not \"%s\"", name, value);
    *out = index % 2 == 1;
    return true;
}

bool settings_number(const struct settings *s, const char *name, int64_t min, int64_t max,
                     int64_t *out, struct error *err)
{
    const char *value = settings_get(s, name, NULL);
    uint64_t number = 0;
    if (value == NULL)
        return true;
    if (!span_to_number(span_trim(span_of(value)), (uint64_t)max, &number) || (int64_t)number < min)
        return error_set(err, ERR_INVALID,
                         PREFIX "%s must be a whole number from %" PRId64 " to %" PRId64
                                ", not \"%s\"",
                         name, min, max, value);
    *out = (int64_t)number;
    return true;
}

static const char size_units[] = "KMGT";

static bool parse_size(struct span text, uint64_t *bytes)
{
    if (!span_take_decimal(&text, bytes))
        return false;
    text = span_trim(text);
    struct span letter;
    if (!span_take(&text, 1, &letter))
        return true;
    const char *unit = strchr(size_units, toupper((unsigned char)letter.data[0]));
    if (unit == NULL || !(text.len == 0 || span_is_nocase(text, "B") || span_is_nocase(text, "iB")))
        return false;
    return !__builtin_mul_overflow(*bytes, UINT64_C(1024) << (10 * (unit - size_units)), bytes);
}

static char *format_size(uint64_t bytes)
{
    size_t steps = 0;
    for (; bytes >= KIB && bytes % KIB == 0 && steps < strlen(size_units); steps++)
        bytes /= KIB;
    return xasprintf("%" PRIu64 "%.*s", bytes, steps > 0, &size_units[MAX_OF(steps, 1) - 1]);
}

bool settings_size(const struct settings *s, const char *name, uint64_t min, uint64_t max,
                   uint64_t *out, struct error *err)
{
    const char *value = settings_get(s, name, NULL);
    uint64_t bytes = 0;
    if (value == NULL)
        return true;
    if (!parse_size(span_trim(span_of(value)), &bytes) || bytes < min || bytes > max) {
        AUTO_FREE char *least = format_size(min);
        AUTO_FREE char *most = format_size(max);
        return error_set(err, ERR_INVALID, PREFIX "%s must be a size from %s to %s, not \"%s\"",
                         name, least, most, value);
    }
    *out = bytes;
    return true;
}

bool settings_choice(const struct settings *s, const char *name, const char *const *choices,
                     int *out, struct error *err)
{
    const char *value = settings_get(s, name, NULL);
    if (value == NULL)
        return true;
    int index = index_of(value, choices);
    if (index >= 0) {
        *out = index;
        return true;
    }
    AUTO_BUF list = BUF_INIT(KIB);
    for (size_t i = 0; choices[i] != NULL; i++)
        buf_addf(&list, "%s%s", i == 0 ? "" : choices[i + 1] == NULL ? " or " : ", ", choices[i]);
    return error_set(err, ERR_INVALID, PREFIX "%s must be %s, not \"%s\"", name, buf_str(&list),
                     value);
}

void settings_list(const struct settings *s, const char *name, struct strlist *out)
{
    static const char separators[] = ", \t\r\n";
    const char *rest = settings_get(s, name, "");
    while (*(rest += strspn(rest, separators)) != '\0') {
        size_t len = strcspn(rest, separators);
        strlist_add_span(out, span_bytes(rest, len));
        rest += len;
    }
}

bool settings_url(const struct settings *s, const char *name, const char *fallback, char **out,
                  struct error *err)
{
    const char *value = settings_get(s, name, fallback);
    AUTO_URL url = {0};
    if (value == NULL)
        return error_set(err, ERR_INVALID, PREFIX "%s is not set", name);
    if (!url_parse(value, &url, err))
        return error_wrap(err, PREFIX "%s", name);
    if (!url.https && !url_is_loopback(&url))
        return error_set(err, ERR_INVALID, PREFIX "%s must use https:// unless it is on loopback",
                         name);
    if (url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, PREFIX "%s must have no password and no query", name);
    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    *out = xasprintf("%s%.*s", url.origin, SPAN_ARG(path));
    return true;
}

bool settings_data_dir(const struct settings *s, const char **out, struct error *err)
{
    const char *path = NULL;
    if (!settings_require(s, "DATA_DIR", &path, err))
        return false;
    if (!fs_make_dirs(path, 0700, err) ||
        (access(path, W_OK | X_OK) < 0 && !error_errno(err, "cannot write to %s", path)))
        return error_wrap(err, PREFIX "DATA_DIR");
    *out = path;
    return true;
}

struct http_options settings_http(const struct settings *s)
{
    return (struct http_options){
        .proxy = settings_get(s, "PROXY", NULL),
        .no_proxy = settings_get(s, "NO_PROXY", NULL),
        .ca_file = settings_get(s, "CA_FILE", NULL),
    };
}

bool settings_log_level(const struct settings *s, enum log_level *out, struct error *err)
{
    static const char *const levels[] = {"debug", "info", "warn", "error", NULL};
    int level = LOG_LEVEL_INFO;
    bool ok = settings_choice(s, "LOG_LEVEL", levels, &level, err);
    *out = (enum log_level)level;
    return ok;
}

bool settings_start_logging(const struct settings *s, const char *role, struct error *err)
{
    enum log_level level;
    if (!settings_log_level(s, &level, err))
        return false;
    log_init(role, level);
    return true;
}
