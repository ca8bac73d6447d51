#include "app/review/config/commands.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/values.h"
#include "base/text.h"

#define MAX_CHECKS 32

static const struct node *run_of(const struct node *entry)
{
    const struct node *run = value_under(entry, "run");
    return run != NULL ? run : value_under(entry, "command");
}

/* An entry as in a workflow: `run`, and perhaps `name`. */
static bool open_entry(const char *key, const struct node *entry, const struct node **run,
                       struct error *err)
{
    static const char *const keys[] = {"name", "run", "command", NULL};
    AUTO_FREE char *what = xasprintf("key of an entry of %s", key);
    unsigned seen = 0;
    for (size_t i = 0, index = 0; i < entry->child_count; i += 2) {
        if (!read_key(what, entry->children[i], keys, &seen, &index, err))
            return false;
    }
    *run = run_of(entry);
    if (*run == NULL || (*run)->type == NODE_NULL)
        return mistake(entry, err, "%s has an entry with no command under run", key);
    if (value_under(entry, "run") != NULL && value_under(entry, "command") != NULL)
        return mistake(entry, err, "%s has an entry with both run and command", key);
    return true;
}

static bool add_commands(const char *key, const struct node *value, struct strlist *out,
                         struct error *err)
{
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        if (run_of(item) != NULL && !open_entry(key, item, &item, err))
            return false;
        AUTO_STRLIST lines = {0};
        if (item->type == NODE_NULL || !read_list(key, item, &lines, err))
            return mistake(item, err, "%s must be a command, or a list of them", key);
        for (size_t n = 0; n < lines.len; n++)
            strlist_add(out, lines.items[n]);
    }
    return true;
}

bool read_command(const char *key, const struct node *value, char **out, struct error *err)
{
    AUTO_STRLIST commands = {0};
    if (!add_commands(key, value, &commands, err))
        return false;
    AUTO_BUF script = BUF_INIT(CONFIG_MAX_BYTES);
    for (size_t i = 0; i < commands.len; i++) {
        struct span command = span_trim(span_of(commands.items[i]));
        if (i + 1 < commands.len)
            buf_addf(&script, "{ %.*s\n} || exit\n", SPAN_ARG(command));
        else
            buf_add(&script, command);
    }
    if (script.overflowed)
        return mistake(value, err, "%s is longer than %zu bytes", key, script.limit);
    free(*out);
    *out = buf_take(&script);
    return true;
}

void clear_checks(struct config *config)
{
    for (size_t i = 0; i < config->check_count; i++) {
        free(config->checks[i].name);
        free(config->checks[i].command);
    }
    free(TAKE(config->checks));
    config->check_count = 0;
}

static bool add_check(struct config *config, const char *name, const struct node *command,
                      struct error *err)
{
    if (says_off(command))
        return true;
    if (config->check_count == MAX_CHECKS)
        return mistake(command, err, "there are more than %d checks", MAX_CHECKS);
    for (size_t i = 0; i < config->check_count; i++) {
        if (strcmp(config->checks[i].name, name) == 0)
            return mistake(command, err, "the check %s is given twice", name);
    }
    struct config_check *check = ARRAY_PUSH(config->checks, config->check_count);
    check->name = xstrdup(name);
    AUTO_FREE char *key = xasprintf("checks: %s", name);
    if (!read_command(key, command, &check->command, err))
        return false;
    return check->command[0] != '\0' || mistake(command, err, "%s has no command", key);
}

static bool add_named_check(struct config *config, const struct node *name,
                            const struct node *command, struct error *err)
{
    struct span text = span_of(name->text);
    if (text.len == 0 || text.len > MAX_NAME_LEN || text_has_control(text))
        return mistake(name, err, "the name of a check is one line of 1 to %d bytes", MAX_NAME_LEN);
    return add_check(config, name->text, command, err);
}

/* Among other names, `run` is the name of a check. */
static bool is_entry(const struct node *item, bool in_list)
{
    bool has_run = run_of(item) != NULL;
    if (value_under(item, "name") != NULL)
        return has_run || in_list;
    return has_run && in_list && item->child_count == 2;
}

static bool add_item(struct config *config, const struct node *item, bool in_list,
                     const char *usual_name, struct error *err)
{
    if (item->type != NODE_MAP)
        return add_check(config, usual_name, item, err);
    if (is_entry(item, in_list)) {
        const struct node *name = value_under(item, "name"), *run = NULL;
        if (!open_entry("checks", item, &run, err))
            return false;
        return name != NULL ? add_named_check(config, name, run, err)
                            : add_check(config, usual_name, run, err);
    }
    for (size_t i = 0; i < item->child_count; i += 2) {
        if (!add_named_check(config, item->children[i], item->children[i + 1], err))
            return false;
    }
    return true;
}

bool read_checks(struct config *config, const struct node *value, struct error *err)
{
    clear_checks(config);
    config->checks_given = true;
    size_t count = item_count(value);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *name = count == 1 ? xstrdup("test") : xasprintf("check-%zu", i + 1);
        if (!add_item(config, item_at(value, i), value->type == NODE_LIST, name, err))
            return false;
    }
    return true;
}
