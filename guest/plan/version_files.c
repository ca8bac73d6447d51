#include "guest/plan/version_files.h"

static void pin_from_lines(struct plan_draft *draft, const char *folder)
{
    AUTO_FREE char *source = xasprintf("%s.tool-versions", folder);
    AUTO_FREE char *text = tree_text(draft->tree, folder, ".tool-versions");
    struct span rest = span_of(text);
    for (struct span line, name, version; span_take_line(&rest, &line);) {
        if (!shell_take_word(&line, &name) || !shell_take_word(&line, &version))
            continue;
        const struct toolchain *tool = toolchain_named(name);
        if (tool != NULL)
            pins_add(&draft->pins, tool->name, version, source);
    }
}

static void pin_from_mise(struct plan_draft *draft, const char *folder, const char *file)
{
    if (!tree_has(draft->tree, folder, file))
        return;
    AUTO_FREE char *source = xasprintf("%s%s", folder, file);
    AUTO_JSON mise = tree_toml(draft->tree, folder, file);
    const char *name = NULL;
    json_t *version = NULL;
    json_object_foreach (json_at(mise, "tools"), name, version) {
        const struct toolchain *tool = toolchain_named(span_of(name));
        if (tool != NULL)
            pins_add(&draft->pins, tool->name, span_of(json_string_value(version)), source);
    }
}

void version_files_read(struct plan_draft *draft, const char *folder)
{
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        struct span files = span_of(tool->files);
        for (struct span name; span_take_field(&files, ' ', &name);) {
            AUTO_FREE char *path = xasprintf("%s%.*s", folder, SPAN_ARG(name));
            AUTO_FREE char *text = tree_text(draft->tree, "", path);
            struct span line = span_before(span_before(span_trim(span_of(text)), "\n"), "#");
            if (!span_starts(line, "["))
                pins_add(&draft->pins, tool->name, line, path);
        }
    }
    pin_from_lines(draft, folder);
    pin_from_mise(draft, folder, "mise.toml");
    pin_from_mise(draft, folder, ".mise.toml");
}
