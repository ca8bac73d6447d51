#include "app/settings/refresh.h"

#include <string.h>
#include <sys/stat.h>

#include "app/settings/table.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"

#define SECRET_MAX_BYTES (64 * KIB)

static bool reread(json_t *share, const char *name, const char *path, struct error *err)
{
    /* A pipe gives its contents only once. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    AUTO_BUF text = BUF_INIT(SECRET_MAX_BYTES);
    if (!fs_read(path, &text, err))
        return false;
    struct span secret = span_trim(text_skip_bom(buf_span(&text)));
    if (secret.len == 0 || !text_is_utf8(secret) || span_has_byte(secret, '\0'))
        return error_set(err, ERR_INVALID, "%s is empty, or is not text", path);
    json_put(share, name, json_text(secret));
    return true;
}

void settings_refresh(json_t *share)
{
    AUTO_JSON given = json_copy(share);
    const char *key;
    json_t *path;
    json_object_foreach (given, key, path) {
        if (!span_ends(span_of(key), "_FILE"))
            continue;
        AUTO_FREE char *name = xstrndup(key, strlen(key) - strlen("_FILE"));
        const struct setting *row = setting_find(span_of(name));
        struct error err = {0};
        if (row != NULL && row->secret && !reread(share, name, json_string_value(path), &err))
            log_warn("GLOVEBOX_%s: %s; using the value from start-up", key, err.message);
    }
}
