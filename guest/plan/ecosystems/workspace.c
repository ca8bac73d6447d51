#include "guest/plan/ecosystems/workspace.h"

#include <string.h>

#include "base/glob.h"

#define MAX_MEMBERS_READ 40

struct span package_script(const json_t *package, const char *name)
{
    const json_t *script = json_object_get(json_at(package, "scripts"), name);
    return span_of(json_string_value(script));
}

static bool is_placeholder(struct span script)
{
    return span_contains(script, "no test specified");
}

bool package_has_script(const json_t *package, const char *name)
{
    return package_script(package, name).len > 0 && !is_placeholder(package_script(package, name));
}

/* pnpm keeps its list in another file. Then every package below counts. */
static bool is_member(const json_t *root, const char *manifest)
{
    const json_t *patterns = json_at(root, "workspaces");
    if (json_is_object(patterns))
        patterns = json_at(patterns, "packages");
    bool member = patterns == NULL;
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (patterns, i, item) {
        struct span pattern = span_of(json_string_value(item));
        bool excludes = span_skip(&pattern, "!");
        span_skip(&pattern, "./");
        pattern.len -= span_ends(pattern, "/");
        AUTO_FREE char *glob = xasprintf("%.*s/package.json", SPAN_ARG(pattern));
        if (glob_matches_path(glob, manifest))
            member = !excludes;
    }
    return member;
}

void workspace_find_script(const struct tree *tree, const char *folder, const json_t *root,
                           const char *name, struct workspace_scripts *out)
{
    static const char *const installed[] = {"node_modules", NULL};
    size_t members = 0;
    for (size_t i = 0; i < tree->files->len && !out->unsure; i++) {
        struct span path = span_of(tree->files->items[i]);
        if (!span_skip(&path, folder) || !span_ends(path, "/package.json") ||
            path_is_under(path.data, installed) || !is_member(root, path.data))
            continue;
        out->unsure = ++members > MAX_MEMBERS_READ;
        AUTO_JSON package = tree_json(tree, folder, path.data);
        if (package_has_script(package, name))
            strlist_add_span(&out->folders, span_head(path, path.len - strlen("/package.json")));
        out->placeholder |= is_placeholder(package_script(package, name));
    }
}
