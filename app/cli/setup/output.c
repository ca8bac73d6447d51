#include "app/cli/setup/output.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/settings/env_file.h"
#include "base/fs.h"
#include "base/text.h"

#define PREFIX "GLOVEBOX_"

/* The service needs the same way to GitHub as this command did. */
static const char *const carried[] = {"GITHUB_URL", "GITHUB_API_URL", "PROXY",
                                      "NO_PROXY",   "CA_FILE",        NULL};
static const char *const of_the_app[] = {"GITHUB_APP_ID", "GITHUB_PRIVATE_KEY",
                                         "GITHUB_WEBHOOK_SECRET", NULL};

void output_release(struct output *output)
{
    free(output->env_path);
    free(output->key_path);
    settings_free(output->settings);
    *output = (struct output){0};
}

static char *folder_of(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return xstrdup(dirname(copy));
}

static bool choose_paths(const char *path, struct output *out, struct error *err)
{
    AUTO_FREE char *named = folder_of(path);
    AUTO_FREE char *folder = realpath(named, NULL);
    if (folder == NULL || access(folder, W_OK | X_OK) < 0)
        return error_errno(err, "cannot write in %s", named);
    const char *slash = strrchr(path, '/');
    out->env_path = xasprintf("%s/%s", folder, slash == NULL ? path : slash + 1);
    struct stat status;
    if (span_ends(span_of(path), "/") ||
        (stat(out->env_path, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(err, ERR_INVALID, "--output must name a file, not \"%s\"", path);
    struct span stem = span_of(out->env_path);
    if (text_has_control(stem) || !text_is_utf8(stem))
        return error_set(err, ERR_INVALID, "a settings file cannot name a file in that folder");
    if (span_ends(stem, ".env"))
        stem.len -= strlen(".env");
    out->key_path = xasprintf("%.*s.pem", SPAN_ARG(stem));
    return true;
}

static bool merge_settings(struct output *out, const struct settings *given, struct error *err)
{
    bool exists = access(out->env_path, F_OK) == 0;
    AUTO(settings) saved = NULL;
    if (!settings_load(exists ? out->env_path : NULL, FOR_SETUP, &saved, err))
        return false;
    AUTO_JSON merged = settings_share(saved, FOR_SETUP);
    json_object_update_new(merged, settings_share(given, FOR_SETUP));
    out->settings = settings_import(merged);
    return true;
}

bool output_prepare(const char *path, const struct settings *given, struct output *out,
                    struct error *err)
{
    if (!choose_paths(path, out, err) || !merge_settings(out, given, err))
        return false;
    for (const char *const *name = of_the_app; *name != NULL; name++) {
        if (settings_is_set(out->settings, *name))
            return error_set(err, ERR_INVALID,
                             PREFIX "%s is already set; remove it to create another App", *name);
    }
    struct stat status;
    if (lstat(out->key_path, &status) == 0)
        return error_set(err, ERR_INVALID, "%s exists; move it away to create another App",
                         out->key_path);
    return true;
}

/* In the quoting that a shell, systemd and env_file.h agree on. */
static void add_setting(struct buf *text, const char *name, const char *value)
{
    const char *quote = text_is_name(span_of(value), "-_./:@+,") ? "" : "\"";
    buf_addf(text, PREFIX "%s=%s", name, quote);
    for (; *value != '\0'; value++)
        buf_addf(text, "%s%c", strchr("\"\\$`", *value) != NULL ? "\\" : "", *value);
    buf_addf(text, "%s\n", quote);
}

static bool add_carried(struct buf *text, const struct settings *settings, struct error *err)
{
    AUTO_JSON present = json_object();
    if (!env_file_parse(buf_span(text), present, err))
        return false;
    for (const char *const *name = carried; *name != NULL; name++) {
        AUTO_FREE char *file_name = xasprintf("%s_FILE", *name);
        bool from_file = settings_is_set(settings, file_name);
        const char *key = from_file ? file_name : *name;
        const char *value = settings_get(settings, key);
        AUTO_FREE char *full_key = xasprintf(PREFIX "%s", key);
        if (value == NULL || json_is_at(present, full_key, value))
            continue;
        /* The service will run in another folder. */
        AUTO_FREE char *absolute = span_ends(span_of(key), "_FILE") ? realpath(value, NULL) : NULL;
        add_setting(text, key, absolute != NULL ? absolute : value);
    }
    return true;
}

/* Under sudo, the files go to the folder's owner, who is to read them. */
static bool write_private(const char *path, struct span bytes, struct error *err)
{
    AUTO_FREE char *folder = folder_of(path);
    struct stat status;
    if (!fs_write(path, bytes, 0600, err))
        return false;
    if (geteuid() == 0 && (stat(folder, &status) < 0 || lchown(path, status.st_uid, (gid_t)-1) < 0))
        return error_errno(err, "cannot hand over %s", path);
    return true;
}

bool output_save(const struct output *output, int64_t app_id, struct span key_pem,
                 const char *webhook_secret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(ENV_FILE_MAX_BYTES);
    if (!write_private(output->key_path, key_pem, err) ||
        (!fs_read(output->env_path, &text, err) && err->kind != ERR_NOT_FOUND))
        return false;
    if (text.len > 0 && !span_ends(buf_span(&text), "\n"))
        buf_add_byte(&text, '\n');
    if (!add_carried(&text, output->settings, err))
        return error_wrap(err, "%s", output->env_path);
    buf_addf(&text, PREFIX "GITHUB_APP_ID=%" PRId64 "\n", app_id);
    add_setting(&text, "GITHUB_PRIVATE_KEY_FILE", output->key_path);
    add_setting(&text, "GITHUB_WEBHOOK_SECRET", webhook_secret);
    return buf_check(&text, output->env_path, err) &&
           write_private(output->env_path, buf_span(&text), err);
}
