#include "app/settings/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/settings/env_file.h"
#include "app/settings/public.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"

#define PREFIX SETTINGS_PREFIX
#define SECRET_MAX_BYTES (64 * KIB)

struct settings {
    json_t *values; /* names without the prefix; no value is empty */
    unsigned users; /* while loading */
};

static bool has_prefix(struct span name, const char *const *prefixes)
{
    while (*prefixes != NULL && !span_starts(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_secret(struct span name)
{
    const struct setting *row = setting_find(name);
    return row != NULL && row->secret;
}

static struct span without_file_suffix(struct span name)
{
    struct span secret = span_head(name, name.len - MIN_OF(name.len, strlen("_FILE")));
    return span_ends(name, "_FILE") && is_secret(secret) ? secret : name;
}

static bool is_for(struct span name, unsigned users)
{
    const struct setting *row = setting_find(without_file_suffix(name));
    return row != NULL && (row->users & users) != 0;
}

static bool is_path(struct span name)
{
    const struct setting *row = setting_find(name);
    return row != NULL ? row->type == SETTING_PATH : without_file_suffix(name).len < name.len;
}

/* No shell has read a settings file, but people write it as if one did. */
static bool put_path(struct settings *s, const char *key, struct span path, struct error *err)
{
    if (!span_starts(path, "~") && !span_starts(path, "$")) {
        json_put(s->values, key, json_text(path));
        return true;
    }
    const char *home = getenv("HOME");
    bool at_home =
        span_skip(&path, "~") || span_skip(&path, "$HOME") || span_skip(&path, "${HOME}");
    if (!at_home || (path.len > 0 && !span_starts(path, "/")))
        return error_set(err, ERR_INVALID,
                         PREFIX "%s: only ~/ and $HOME/ are expanded; write the path in full", key);
    if (!span_starts(span_of(home), "/"))
        return error_set(err, ERR_INVALID, PREFIX "%s: HOME is not set; write the path in full",
                         key);
    AUTO_FREE char *whole = xasprintf("%s%.*s", home, SPAN_ARG(path));
    json_put(s->values, key, json_text(span_of(whole)));
    return true;
}

static bool put(struct settings *s, struct span name, struct span value, struct error *err)
{
    if (!span_skip(&name, PREFIX) || value.len == 0)
        return true;
    if (s->users != SETTINGS_ALL && !is_for(name, s->users))
        return true;
    AUTO_FREE char *key = span_dup(name);
    if (!text_is_utf8(value) || span_has_byte(value, '\0'))
        return error_set(err, ERR_INVALID, PREFIX "%s is not UTF-8 text", key);
    if (is_path(name))
        return put_path(s, key, value, err);
    json_put(s->values, key, json_text(value));
    return true;
}

static bool is_known(struct span name)
{
    return setting_find(without_file_suffix(name)) != NULL;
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
    const char *path = settings_is_set(s, name) ? settings_get(s, name) : fallback;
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
    AUTO_FREE char *image_dir = default_image_dir(settings_get(s, "DATA_DIR"));
    return settle_folder(s, "IMAGE_DIR", image_dir, err);
}

bool settings_load(const char *env_file, unsigned users, struct settings **out, struct error *err)
{
    AUTO(settings) s = settings_import(NULL);
    s->users = users;
    if (env_file != NULL && !load_file(s, env_file, err))
        return false;
    if (!load_environment(s, err) || !load_secrets(s, err) || !settle_folders(s, err))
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
        if (is_known(span_of(name)))
            continue;
        const char *nearest = setting_nearest(name);
        if (nearest != NULL)
            log_warn(PREFIX "%s is not a setting; did you mean " PREFIX "%s?", name, nearest);
        else
            log_warn(PREFIX "%s is not a setting, and is ignored", name);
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

json_t *settings_share(const struct settings *s, unsigned users)
{
    json_t *exported = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (s->values, name, value) {
        if (is_for(span_of(name), users))
            json_put_str(exported, name, json_string_value(value));
    }
    return exported;
}

json_t *settings_without_secrets(const struct settings *s)
{
    json_t *exported = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (s->values, name, value) {
        if (is_known(span_of(name)) && !is_secret(without_file_suffix(span_of(name))))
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

bool settings_is_set(const struct settings *s, const char *name)
{
    return json_object_get(s->values, name) != NULL;
}

const char *settings_get(const struct settings *s, const char *name)
{
    if (settings_is_set(s, name))
        return json_string_value(json_object_get(s->values, name));
    const struct setting *row = setting_find(span_of(name));
    return row == NULL ? NULL : row->fallback;
}

bool settings_require(const struct settings *s, const char *name, const char **out,
                      struct error *err)
{
    const char *value = settings_get(s, name);
    if (value != NULL) {
        *out = value;
        return true;
    }
    if (is_secret(span_of(name)))
        return error_set(err, ERR_INVALID, PREFIX "%s is not set, nor is " PREFIX "%s_FILE", name,
                         name);
    return error_set(err, ERR_INVALID, PREFIX "%s is not set", name);
}

bool settings_data_dir(const struct settings *s, const char **out, struct error *err)
{
    const char *path = NULL;
    if (!settings_require(s, "DATA_DIR", &path, err))
        return false;
    if (!fs_make_dirs(path, 0700, err))
        return error_wrap(err, PREFIX "DATA_DIR");
    if (access(path, W_OK | X_OK) < 0)
        return error_errno(err, PREFIX "DATA_DIR: cannot write to %s", path);
    *out = path;
    return true;
}

struct http_options settings_http(const struct settings *s)
{
    return (struct http_options){
        .proxy = settings_get(s, "PROXY"),
        .no_proxy = settings_get(s, "NO_PROXY"),
        .ca_file = settings_get(s, "CA_FILE"),
    };
}
