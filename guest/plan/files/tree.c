#include "guest/plan/files/tree.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "guest/plan/files/toml.h"

#define MAX_MANIFEST_BYTES MIB

bool tree_has(const struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s%s", folder, name);
    return strlist_has(tree->files, path);
}

const char *tree_first(const struct tree *tree, const char *folder, const char *const *names)
{
    while (*names != NULL && !tree_has(tree, folder, *names))
        names++;
    return *names;
}

bool tree_has_any(const struct tree *tree, const char *folder, const char *pattern)
{
    static const char *const foreign[] = {"node_modules", "vendor", "third_party", NULL};
    for (size_t i = 0; i < tree->files->len; i++) {
        const char *path = tree->files->items[i];
        if (span_starts(span_of(path), folder) && fnmatch(pattern, path_name(path), 0) == 0 &&
            !path_is_under(path, foreign))
            return true;
    }
    return false;
}

char *tree_text(const struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s%s", folder, name);
    AUTO_BUF text = BUF_INIT(MAX_MANIFEST_BYTES);
    if (!strlist_has(tree->files, path) || !tree->read(tree->context, path, &text))
        return xstrdup("");
    return span_dup(text_skip_bom(buf_span(&text)));
}

const char *tree_find(const struct tree *tree, const char *folder, const char *pattern)
{
    for (size_t i = 0; i < tree->files->len; i++) {
        struct span path = span_of(tree->files->items[i]);
        if (span_skip(&path, folder) && fnmatch(pattern, path.data, FNM_PATHNAME) == 0)
            return path.data;
    }
    return NULL;
}

bool tree_has_folder(const struct tree *tree, const char *folder)
{
    for (size_t i = 0; i < tree->files->len; i++) {
        if (span_starts(span_of(tree->files->items[i]), folder))
            return true;
    }
    return false;
}

json_t *tree_json(const struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *text = tree_text(tree, folder, name);
    return json_parse_manifest(span_of(text));
}

json_t *tree_toml(const struct tree *tree, const char *folder, const char *name)
{
    AUTO_FREE char *text = tree_text(tree, folder, name);
    char problem[256] = "";
    AUTO_FREE char *json = toml_to_json(text, problem, sizeof problem);
    if (json != NULL)
        return json_parse_manifest(span_of(json));
    AUTO_FREE char *note = xasprintf("`%s%s` is not valid TOML: %s.", folder, name, problem);
    strlist_add_once(tree->problems, note);
    return NULL;
}

char *folder_join(const char *folder, const char *path)
{
    AUTO_BUF joined = BUF_INIT(4 * KIB);
    struct span rest = span_of(path);
    if (!span_skip(&rest, CHECKOUT))
        buf_add_str(&joined, folder);
    if (rest.data == path && span_starts(rest, "/"))
        return NULL;
    for (struct span part; span_take_field(&rest, '/', &part);) {
        if (span_is(part, "..")) {
            if (joined.len == 0)
                return NULL;
            const char *slash = memrchr(joined.data, '/', joined.len - 1);
            buf_truncate(&joined, slash == NULL ? 0 : (size_t)(slash - joined.data) + 1);
        } else if (part.len > 0 && !span_is(part, ".")) {
            buf_addf(&joined, "%.*s/", SPAN_ARG(part));
        }
    }
    return joined.overflowed ? NULL : buf_take(&joined);
}
