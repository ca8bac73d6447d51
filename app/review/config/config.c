#include "app/review/config/config.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/commands.h"
#include "app/review/config/machine.h"
#include "app/review/config/values.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/text.h"

#define DEFAULT_TIMEOUT_S 600
#define MAX_TIMEOUT_S 86400
#define MAX_AGENTS 16

static const char *const builtin_agents[] = {"correctness", "security", "architecture", "bloat",
                                             NULL};

static void replace(char **field, char *value)
{
    free(*field);
    *field = value;
}

static bool read_text(const char *key, const struct node *value, char **out, struct error *err)
{
    if (value->type != NODE_TEXT)
        return mistake(value, err, "%s must be text", key);
    replace(out, xstrdup(value->text));
    return true;
}

static bool check_name(const char *what, const struct node *name, const char *extra,
                       struct error *err)
{
    if (name->type == NODE_TEXT && text_is_name(span_of(name->text), extra) &&
        strlen(name->text) <= MAX_NAME_LEN)
        return true;
    return mistake(name, err, "the name of %s takes up to %d ASCII letters, digits and \"%s\"",
                   what, MAX_NAME_LEN, extra);
}

static bool add_variable(struct config *config, const struct node *at, struct span name,
                         struct span value, struct error *err)
{
    if (!text_is_name(name, "_") || (name.data[0] >= '0' && name.data[0] <= '9'))
        return mistake(at, err, "env: \"%.*s\" cannot be a variable's name",
                       SPAN_ARG(text_head(name, 80)));
    strlist_addf(&config->env, "%.*s=%.*s", SPAN_ARG(name), SPAN_ARG(value));
    return true;
}

static bool read_env(struct config *config, const struct node *value, struct error *err)
{
    strlist_release(&config->env);
    for (size_t i = 0; value->type == NODE_MAP && i < value->child_count; i += 2) {
        const struct node *name = value->children[i], *text = value->children[i + 1];
        if (text->type != NODE_TEXT && text->type != NODE_NULL)
            return mistake(text, err, "env: %s must be a plain value", name->text);
        if (!add_variable(config, name, span_of(name->text), span_of(text->text), err))
            return false;
    }
    for (size_t i = 0; value->type != NODE_MAP && i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        struct span rest = span_of(item->text), name;
        if (!span_has_byte(rest, '=') || !span_take_field(&rest, '=', &name))
            return mistake(item, err, "%s must map names to values", "env");
        if (!add_variable(config, item, name, rest, err))
            return false;
    }
    return true;
}

static void clear_agents(struct config *config)
{
    for (size_t i = 0; i < config->agent_count; i++) {
        free(config->agents[i].name);
        free(config->agents[i].prompt);
    }
    free(TAKE(config->agents));
    config->agent_count = 0;
}

static void push_agent(struct config *config, const char *name, const char *prompt)
{
    *ARRAY_PUSH(config->agents, config->agent_count) = (struct config_agent){
        .name = xstrdup(name),
        .prompt = prompt == NULL ? NULL : xstrdup(prompt),
    };
}

/* With no prompt, it must be a built-in agent. */
static bool add_agent(struct config *config, const struct node *name, const struct node *prompt,
                      struct error *err)
{
    const char *called = name->text;
    size_t index = 0;
    if (prompt == NULL || prompt->type == NODE_NULL) {
        if (!read_word("agent", name, builtin_agents, &index, err))
            return false;
        called = builtin_agents[index];
    } else if (!check_name("an agent", name, "-_", err)) {
        return false;
    } else if (prompt->type != NODE_TEXT) {
        return mistake(prompt, err, "the prompt of the agent %s must be text", called);
    } else if (span_is_nocase(span_of(called), "evidence") ||
               span_is_nocase(span_of(called), "sceptic") ||
               span_is_nocase(span_of(called), "full")) {
        return mistake(name, err, "%s is a reserved word, and cannot name an agent", called);
    }
    if (config->agent_count == MAX_AGENTS)
        return mistake(name, err, "there are more than %d agents", MAX_AGENTS);
    for (size_t i = 0; i < config->agent_count; i++) {
        if (span_is_nocase(span_of(config->agents[i].name), called))
            return mistake(name, err, "the agent %s is given twice", called);
    }
    push_agent(config, called, prompt == NULL ? NULL : prompt->text);
    return true;
}

/* Either {name: N, prompt: P}, or any number of N: P. */
static bool add_own_agents(struct config *config, const struct node *map, struct error *err)
{
    static const char *const keys[] = {"name", "prompt", NULL};
    const struct node *name = value_under(map, "name");
    for (size_t i = 0, index = 0; i < map->child_count; i += 2) {
        if (!(name != NULL ? read_word("key of an agent", map->children[i], keys, &index, err)
                           : add_agent(config, map->children[i], map->children[i + 1], err)))
            return false;
    }
    return name == NULL || add_agent(config, name, value_under(map, "prompt"), err);
}

static bool read_agents(struct config *config, const struct node *value, struct error *err)
{
    clear_agents(config);
    config->names_agents = true;
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        if (!(item->type == NODE_MAP ? add_own_agents(config, item, err)
                                     : add_agent(config, item, NULL, err)))
            return false;
    }
    return true;
}

static bool read_timeout(struct config *config, const struct node *value, struct error *err)
{
    uint64_t seconds = 0;
    if (!span_to_number(span_of(value->text), MAX_TIMEOUT_S, &seconds) || seconds == 0)
        return mistake(value, err, "timeout must be a number of seconds, from 1 to %d",
                       MAX_TIMEOUT_S);
    config->timeout_ms = (int64_t)seconds * SECOND_MS;
    return true;
}

static bool read_comments(struct config *config, const struct node *value, struct error *err)
{
    size_t index = COMMENTS_NONE;
    if (!says_off(value) && !read_word("value of comments", value, comments_names, &index, err))
        return false;
    config->comments = (enum comments)index;
    return true;
}

static bool read_skip(struct config *config, const struct node *value, struct error *err)
{
    static const char *const keys[] = {"authors", "labels", "branches", NULL};
    struct strlist *lists[] = {&config->skip_authors, &config->skip_labels, &config->skip_branches};
    if (value->type != NODE_MAP && (value->type != NODE_LIST || value->child_count > 0))
        return mistake(value, err, "%s must hold authors, labels or branches", "skip");
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        strlist_release(lists[i]);
    unsigned seen = 0;
    for (size_t i = 0, index = 0; i < value->child_count; i += 2) {
        if (!read_key("key of skip", value->children[i], keys, &seen, &index, err) ||
            !read_names(keys[index], value->children[i + 1], lists[index], err))
            return false;
    }
    for (size_t i = 0; i < config->skip_authors.len; i++) {
        const char *author = config->skip_authors.items[i];
        if (!text_is_name(span_of(author), "-_.[]"))
            return mistake(value, err, "skip: \"%.80s\" is no login; write them as in [ada, sam]",
                           author);
    }
    return true;
}

static bool read_probes(struct config *config, const struct node *value, struct error *err)
{
    memset(config->probes, 0, sizeof config->probes);
    for (size_t i = 0, index = 0; i < item_count(value); i++) {
        if (!read_word("probe", item_at(value, i), probe_names, &index, err))
            return false;
        config->probes[index] = true;
    }
    return true;
}

enum key {
    KEY_IMAGE,
    KEY_ENV,
    KEY_SETUP,
    KEY_BUILD,
    KEY_SERVICES,
    KEY_CHECKS,
    KEY_TIMEOUT,
    KEY_AGENTS,
    KEY_IGNORE,
    KEY_INSTRUCTIONS,
    KEY_COMMENTS,
    KEY_FORKS,
    KEY_DRAFTS,
    KEY_SKIP,
    KEY_TOOLS,
    KEY_PACKAGES,
    KEY_MATRIX,
    KEY_VM,
    KEY_SUBMODULES,
    KEY_LFS,
    KEY_PROBES,
};

static const char *const key_names[] = {
    "image",  "env",          "setup",      "build", "services", "checks", "timeout", "agents",
    "ignore", "instructions", "comments",   "forks", "drafts",   "skip",   "tools",   "packages",
    "matrix", "vm",           "submodules", "lfs",   "probes",   NULL,
};

static bool read_value(struct config *config, enum key key, const struct node *value,
                       struct error *err)
{
    static const char *const forks[] = {"auto", "approval", NULL};
    static const char *const truth[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const char *name = key_names[key];
    switch (key) {
    case KEY_IMAGE:
        return check_name("an image", value, "-_.", err) &&
               read_text(name, value, &config->image, err);
    case KEY_ENV:
        return read_env(config, value, err);
    case KEY_TOOLS:
        return read_tools(config, value, err);
    case KEY_PACKAGES:
        return read_packages(config, value, err);
    case KEY_MATRIX:
        return read_matrix(config, value, err);
    case KEY_VM:
        return read_vm(config, value, err);
    case KEY_SUBMODULES:
        return read_switch("value of submodules", value, truth, &config->submodules, err);
    case KEY_PROBES:
        return read_probes(config, value, err);
    case KEY_LFS:
        config->lfs_given = true;
        return read_switch("value of lfs", value, truth, &config->lfs, err);
    case KEY_SETUP:
        return read_command(name, value, &config->setup, err);
    case KEY_BUILD:
        return read_command(name, value, &config->build, err);
    case KEY_SERVICES:
        return read_command(name, value, &config->services, err);
    case KEY_CHECKS:
        return read_checks(config, value, err);
    case KEY_TIMEOUT:
        return read_timeout(config, value, err);
    case KEY_AGENTS:
        return read_agents(config, value, err);
    case KEY_IGNORE:
        return read_names(name, value, &config->ignore, err);
    case KEY_INSTRUCTIONS:
        return read_text(name, value, &config->instructions, err);
    case KEY_COMMENTS:
        return read_comments(config, value, err);
    case KEY_FORKS:
        return read_switch("value of forks", value, forks, &config->forks_need_approval, err);
    case KEY_DRAFTS:
        return read_switch("value of drafts", value, truth, &config->drafts, err);
    case KEY_SKIP:
        return read_skip(config, value, err);
    }
    return true;
}

/* These take commands or lists, and can be turned off as a whole. */
static bool is_part(enum key key)
{
    return key == KEY_SETUP || key == KEY_BUILD || key == KEY_SERVICES || key == KEY_CHECKS ||
           key == KEY_AGENTS || key == KEY_TOOLS || key == KEY_PACKAGES || key == KEY_IGNORE ||
           key == KEY_SKIP;
}

static bool apply_key(struct config *config, enum key key, const struct node *value,
                      struct error *err)
{
    if (value->type == NODE_NULL || (is_part(key) && says_on(value)))
        return true;
    if ((config->locked & 1U << key) != 0) {
        strlist_add_once(&config->overruled, key_names[key]);
        return true;
    }
    const struct node nothing = {.type = NODE_LIST, .line = value->line};
    return read_value(config, key, is_part(key) && says_off(value) ? &nothing : value, err);
}

static bool read_root(struct config *config, const struct node *root, struct error *err)
{
    if (root->type != NODE_MAP && root->type != NODE_NULL)
        return mistake(root, err, "expected keys and values, such as \"%s\"", "checks: make test");
    unsigned seen = 0;
    for (size_t i = 0, key = 0; i < root->child_count; i += 2) {
        const struct node *value = root->children[i + 1];
        if (!read_key("key", root->children[i], key_names, &seen, &key, err) ||
            !apply_key(config, (enum key)key, value, err))
            return false;
    }
    return true;
}

bool config_apply(struct config *config, const char *name, struct span text, struct error *err)
{
    if (text.len > CONFIG_MAX_BYTES)
        return error_set(err, ERR_TOO_BIG, "%s is larger than %zu bytes", name, CONFIG_MAX_BYTES);
    AUTO(document) document = NULL;
    if (!document_parse(text, &document, err) || !read_root(config, document_root(document), err))
        return error_wrap(err, "%s", name);
    return true;
}

struct config *config_new(void)
{
    struct config *config = xcalloc(1, sizeof *config);
    config->image = xstrdup("default");
    config->submodules = true;
    for (size_t i = 0; i < PROBE_COUNT; i++)
        config->probes[i] = true;
    config->timeout_ms = DEFAULT_TIMEOUT_S * SECOND_MS;
    for (const char *const *name = builtin_agents; *name != NULL; name++)
        push_agent(config, *name, NULL);
    return config;
}

void config_free(struct config *config)
{
    if (config == NULL)
        return;
    free(config->image);
    strlist_release(&config->env);
    json_decref(config->tools);
    json_decref(config->matrix);
    strlist_release(&config->packages);
    free(config->setup);
    free(config->build);
    free(config->services);
    clear_checks(config);
    clear_agents(config);
    strlist_release(&config->ignore);
    free(config->instructions);
    strlist_release(&config->skip_authors);
    strlist_release(&config->skip_labels);
    strlist_release(&config->skip_branches);
    strlist_release(&config->overruled);
    free(config);
}

static bool lock_keys(struct config *config, const struct settings *settings, struct error *err)
{
    AUTO_STRLIST names = {0};
    settings_list(settings, "LOCKED_KEYS", &names);
    for (size_t i = 0; i < names.len; i++) {
        size_t key = 0;
        while (key_names[key] != NULL && !span_is_nocase(span_of(names.items[i]), key_names[key]))
            key++;
        if (key_names[key] == NULL)
            return error_set(err, ERR_INVALID, "GLOVEBOX_LOCKED_KEYS: the config has no key \"%s\"",
                             names.items[i]);
        config->locked |= 1U << key;
    }
    return true;
}

bool config_read_defaults(const struct settings *settings, struct buf *out, struct error *err)
{
    const char *path = settings_get(settings, "DEFAULT_CONFIG");
    return path == NULL || fs_read(path, out, err) || error_wrap(err, "GLOVEBOX_DEFAULT_CONFIG");
}

bool config_defaults_from(const struct settings *settings, struct span text, struct config **out,
                          struct error *err)
{
    AUTO(config) config = config_new();
    const char *path = settings_get(settings, "DEFAULT_CONFIG");
    if (path != NULL && !config_apply(config, path, text, err))
        return error_wrap(err, "GLOVEBOX_DEFAULT_CONFIG");
    if (!lock_keys(config, settings, err))
        return false;
    *out = TAKE(config);
    return true;
}

bool config_defaults(const struct settings *settings, struct config **out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    return config_read_defaults(settings, &text, err) &&
           config_defaults_from(settings, buf_span(&text), out, err);
}

bool config_ignores(const struct config *config, const char *path)
{
    /* As in .gitignore, the last pattern that matches decides. */
    for (size_t i = config->ignore.len; i-- > 0;) {
        const char *pattern = config->ignore.items[i];
        bool negated = pattern[0] == '!';
        if (glob_matches_path(pattern + negated, path))
            return !negated;
    }
    return false;
}
