/* planned.h: the plan for a few files, as text that a test can compare. */
#pragma once

#include <string.h>

#include "guest/plan/planner.h"
#include "tests/unit/unit.h"

/* Paths and contents, taking turns. */
#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define OFFLINE "{'registries': true, 'workflows': true}"
#define ONLINE "{'registries': true, 'workflows': true, 'conda': true, 'path': '/bin'}"

static const char *missing_program = "";

static inline bool read_file(void *context, const char *path, struct buf *out)
{
    const char *const *files = *(const char *const **)context;
    while (strcmp(files[0], path) != 0)
        files += 2;
    buf_add_str(out, files[1]);
    return true;
}

/* Much as the default image. */
static inline bool image_has(const char *name)
{
    return strcmp(name, missing_program) != 0 &&
           shell_matches("@(node|npm|python3|pip3|go|cargo|java|mvn|make|cc|cmake|meson|ninja|"
                         "autoreconf|sh|bash|cp|mkdir|git)",
                         name);
}

static inline struct span image_version(const struct toolchain *tool)
{
    static const char *const versions[][2] = {{"node", "20.19.2"},
                                              {"python", "3.13.5"},
                                              {"go", "1.24.4"},
                                              {"rust", "1.85.0"},
                                              {"java", "21.0.4.1"}};
    for (size_t i = 0; i < ARRAY_LEN(versions); i++) {
        if (strcmp(tool->name, versions[i][0]) == 0)
            return span_of(versions[i][1]);
    }
    return span_of(NULL);
}

/* The request is JSON with single quotes. */
static inline json_t *plan_json(const char *request_text, const char *const *files)
{
    AUTO_FREE char *text = xstrdup(request_text);
    for (char *quote = text; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    AUTO_JSON request = json_parse_manifest(span_of(text));
    assert_non_null(request);
    AUTO_STRLIST paths = {0};
    AUTO_STRLIST problems = {0};
    for (size_t i = 0; files[i] != NULL; i += 2)
        strlist_add(&paths, files[i]);
    return planner_plan(request, &(struct tree){&paths, read_file, &files, &problems},
                        &(struct installed){image_has, image_version});
}

/* Lines of "name: command". With `all`, the tools, variables and notes too. */
static inline char *plan_text(const char *request, const char *const *files, bool all)
{
    AUTO_JSON plan = plan_json(request, files);
    AUTO_BUF text = BUF_INIT(MIB);
    size_t i = 0;
    const char *name = NULL;
    json_t *item = NULL;
    json_array_foreach (json_at(plan, "steps"), i, item) {
        if (all || !json_is_at(item, "name", "tools"))
            buf_addf(&text, "%s: %s\n", json_str_at(item, "name"), json_str_at(item, "command"));
    }
    json_array_foreach (json_at(plan, "checks"), i, item)
        buf_addf(&text, "%s: %s%s\n", json_str_at(item, "name"),
                 json_at(item, "missing_tool") ? "(cannot) " : "", json_str_at(item, "command"));
    if (!all)
        return buf_take(&text);
    json_array_foreach (json_at(plan, "tools"), i, item)
        buf_addf(&text, "%s %s %.*s in %.*s\n", json_true_at(item, "fetched") ? "fetch" : "keep",
                 json_str_at(item, "name"), SPAN_ARG(json_span_at(item, "version")),
                 SPAN_ARG(json_span_at(item, "source")));
    json_object_foreach (json_at(plan, "env"), name, item)
        buf_addf(&text, "env %s=%s\n", name, json_string_value(item));
    json_array_foreach (json_at(plan, "notes"), i, item)
        buf_addf(&text, "note: %s\n", json_string_value(item));
    return buf_take(&text);
}

static inline void assert_plan_for(const char *request, const char *const *files,
                                   const char *expected)
{
    AUTO_FREE char *plan = plan_text(request, files, false);
    assert_string_equal(plan, expected);
}

static inline void assert_plan_for_has(const char *request, const char *const *files,
                                       const char *part)
{
    AUTO_FREE char *plan = plan_text(request, files, true);
    if (strstr(plan, part) == NULL)
        fail_msg("no \"%s\" in:\n%s", part, plan + strlen(plan) - MIN_OF(strlen(plan), 900));
}

#define assert_plan(files, expected) assert_plan_for(OFFLINE, files, expected)
#define assert_plan_has(files, part) assert_plan_for_has(OFFLINE, files, part)
#define assert_online_plan_has(files, part) assert_plan_for_has(ONLINE, files, part)
