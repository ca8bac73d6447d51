#include "app/review/config/machine.h"

#include <string.h>

#include "app/review/config/values.h"
#include "base/text.h"

#define MAX_CELLS 12

static bool add_tool(json_t *tools, const char *what, const struct node *at, struct span name,
                     struct span version, struct error *err)
{
    if (!text_is_name(name, "-_") || name.len > MAX_NAME_LEN)
        return mistake(at, err, "%s must map names to versions, as in {node: 24}", what);
    if (version.len > MAX_NAME_LEN || text_has_control(version))
        return mistake(at, err, "%s: the version of %.*s is no version", what, SPAN_ARG(name));
    AUTO_FREE char *key = span_dup(name);
    json_put(tools, key, json_text(version));
    return true;
}

/* Either a map, or a list of entries such as `redis`, `node@24` and `node: 24`. */
bool read_tools(struct config *config, const struct node *value, struct error *err)
{
    json_decref(config->tools);
    config->tools = json_object();
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        struct span rest = span_of(item->text);
        struct span name = span_head(rest, item->text == NULL ? 0 : strcspn(item->text, "@= "));
        rest = span_tail(rest, rest.len - MIN_OF(rest.len, name.len + 1));
        if (item->type != NODE_MAP &&
            !add_tool(config->tools, "tools", item, name, span_trim(rest), err))
            return false;
        for (size_t c = 0; item->type == NODE_MAP && c < item->child_count; c += 2) {
            const struct node *key = item->children[c], *version = item->children[c + 1];
            if (version->type != NODE_TEXT && version->type != NODE_NULL)
                return mistake(version, err, "tools: %s takes one version", key->text);
            if (!add_tool(config->tools, "tools", key, span_of(key->text), span_of(version->text),
                          err))
                return false;
        }
    }
    return true;
}

/* No colon or slash, with which a name could bring in another channel. */
bool read_packages(struct config *config, const struct node *value, struct error *err)
{
    strlist_release(&config->packages);
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        if (!text_is_name(span_of(item->text), "-_.=<>!*") || strlen(item->text) > MAX_NAME_LEN)
            return mistake(item, err,
                           "%s must be a list of conda-forge's names, as in [libpq, zlib=1.3]",
                           "packages");
        strlist_add_once(&config->packages, item->text);
    }
    return true;
}

/* Replaces each cell by one for each of the tool's versions. */
static bool multiply(json_t **cells, const struct node *tool, const struct node *versions,
                     struct error *err)
{
    AUTO_JSON before = *cells;
    *cells = json_array();
    if (item_count(versions) == 0)
        return mistake(tool, err, "matrix: %s has no version", tool->text);
    if (json_array_size(before) * item_count(versions) > MAX_CELLS)
        return mistake(versions, err, "matrix has more than %d cells", MAX_CELLS);
    for (size_t i = 0; i < json_array_size(before) * item_count(versions); i++) {
        const struct node *version = item_at(versions, i % item_count(versions));
        struct span text = span_trim(span_of(version->text));
        AUTO_JSON cell = json_copy(json_array_get(before, i / item_count(versions)));
        if (version->type != NODE_TEXT || text.len == 0)
            return mistake(version, err, "matrix: %s takes a list of versions", tool->text);
        if (!add_tool(cell, "matrix", tool, span_of(tool->text), text, err))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (json_equal(cell, json_array_get(*cells, earlier)))
                return mistake(version, err, "matrix: %s has a version twice", tool->text);
        }
        json_array_append(*cells, cell);
    }
    return true;
}

bool read_matrix(struct config *config, const struct node *value, struct error *err)
{
    json_decref(TAKE(config->matrix));
    if (value->type != NODE_TEXT && value->child_count == 0)
        return true;
    if (value->type != NODE_MAP)
        return mistake(value, err, "%s must map tools to versions, as in {node: [22, 24]}",
                       "matrix");
    config->matrix = json_pack("[{}]");
    for (size_t i = 0; i < value->child_count; i += 2) {
        if (!multiply(&config->matrix, value->children[i], value->children[i + 1], err))
            return false;
    }
    return true;
}

bool read_vm(struct config *config, const struct node *value, struct error *err)
{
    static const char *const keys[] = {"cpus", "memory", "disk", NULL};
    uint64_t *fields[] = {&config->vm.cpus, &config->vm.memory_bytes, &config->vm.disk_bytes};
    if (value->type != NODE_MAP)
        return mistake(value, err, "%s must hold cpus, memory or disk, as in {memory: 8G}", "vm");
    config->vm = (struct vm_size){0};
    unsigned seen = 0;
    for (size_t i = 0, index = 0; i < value->child_count; i += 2) {
        const struct node *amount = value->children[i + 1];
        struct span text = span_trim(span_of(amount->text));
        if (!read_key("key of vm", value->children[i], keys, &seen, &index, err))
            return false;
        if (index == 0 && !span_to_number(text, UINT16_MAX, fields[index]))
            return mistake(amount, err, "vm: %s must be a whole number", keys[index]);
        if (index > 0 && (!settings_parse_size(text, fields[index]) || *fields[index] < MIB))
            return mistake(amount, err, "vm: %s must be a size, such as 8G", keys[index]);
    }
    return true;
}
