#include "app/worker/runs/host_paths.h"

#include <stdlib.h>
#include <string.h>

static void replace_path(char **text, const char *path, const char *setting)
{
    AUTO_BUF out = BUF_INIT(16 * strlen(*text));
    const char *rest = *text;
    for (const char *found; (found = strstr(rest, path)) != NULL; rest = found + strlen(path))
        buf_addf(&out, "%.*s$" SETTINGS_PREFIX "%s", (int)(found - rest), rest, setting);
    buf_add_str(&out, rest);
    free(*text);
    *text = buf_take(&out);
}

void host_paths_hide(const struct settings *settings, char **text)
{
    /* The data folder is last, since it may hold the others. */
    static const char *const names[] = {"DEFAULT_CONFIG", "CA_FILE", "IMAGE_DIR", "DATA_DIR"};
    for (size_t i = 0; *text != NULL && i < ARRAY_LEN(names); i++) {
        const char *path = settings_get(settings, names[i]);
        if (span_of(path).len > 1)
            replace_path(text, path, names[i]);
    }
}

void host_paths_hide_in_report(const struct settings *settings, struct report *report)
{
    host_paths_hide(settings, &report->error);
    for (size_t i = 0; i < report->notes.len; i++)
        host_paths_hide(settings, &report->notes.items[i]);
    for (size_t i = 0; i < report->advice.len; i++)
        host_paths_hide(settings, &report->advice.items[i]);
}
