#include "base/document.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* libyaml takes time quadratic in the depth. */
#define MAX_DEPTH 16

/* With aliases expanded: a few lines can otherwise stand for gigabytes. */
#define MAX_NODES 10000
#define MAX_TEXT_BYTES MIB

struct size {
    size_t nodes;
    size_t bytes;
};

struct document_entry {
    struct node node;
    char *anchor;
    bool complete; /* an alias may not name a node that contains it */
    struct size size;
};

struct document {
    struct document_entry **entries;
    size_t entry_count;
    const struct node *root;
};

struct builder {
    struct document *document;
    struct document_entry *open[MAX_DEPTH];
    size_t depth;
    struct size total;
};

static struct document_entry *new_entry(struct builder *b, enum node_type type, size_t line,
                                        const yaml_char_t *anchor)
{
    struct document_entry *entry = xcalloc(1, sizeof *entry);
    entry->node = (struct node){.type = type, .line = line};
    entry->anchor = anchor == NULL ? NULL : xstrdup((const char *)anchor);
    entry->size.nodes = 1;
    *ARRAY_PUSH(b->document->entries, b->document->entry_count) = entry;
    return entry;
}

static bool check_key(const struct node *map, const struct node *key, struct error *err)
{
    if (key->type != NODE_TEXT)
        return error_set(err, ERR_INVALID, "a key must be plain text");
    for (size_t i = 0; i < map->child_count; i += 2) {
        if (strcmp(map->children[i]->text, key->text) == 0)
            return error_set(err, ERR_INVALID, "%s is given twice, first on line %zu", key->text,
                             map->children[i]->line);
    }
    return true;
}

static void grow(struct size *size, struct size by)
{
    size->nodes += by.nodes;
    size->bytes += by.bytes;
}

static bool attach(struct builder *b, const struct document_entry *entry, struct error *err)
{
    grow(&b->total, entry->size);
    if (b->total.nodes > MAX_NODES || b->total.bytes > MAX_TEXT_BYTES)
        return error_set(err, ERR_TOO_BIG, "more than %d values or %zu bytes, counting aliases",
                         MAX_NODES, MAX_TEXT_BYTES);
    if (b->depth == 0) {
        /* A final "---" starts an empty document, which does no harm. */
        if (b->document->root != NULL && b->document->root->type != NODE_NULL)
            return entry->node.type == NODE_NULL ||
                   error_set(err, ERR_INVALID, "there is more than one document");
        b->document->root = &entry->node;
        return true;
    }
    struct node *parent = &b->open[b->depth - 1]->node;
    if (parent->type == NODE_MAP && parent->child_count % 2 == 0 &&
        !check_key(parent, &entry->node, err))
        return false;
    *ARRAY_PUSH(parent->children, parent->child_count) = &entry->node;
    for (size_t i = 0; i < b->depth; i++)
        grow(&b->open[i]->size, entry->size);
    return true;
}

static bool add_scalar(struct builder *b, const yaml_event_t *event, size_t line, struct error *err)
{
    struct span text = span_bytes(event->data.scalar.value, event->data.scalar.length);
    if (span_has_byte(text, '\0'))
        return error_set(err, ERR_INVALID, "a value holds a NUL byte");
    /* YAML reads `! cmd` as a tag on "cmd", which would turn a check around. */
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag != NULL && !span_starts(span_of(tag), "tag:yaml.org,"))
        return error_set(err, ERR_INVALID, "a value that starts with ! needs quotes");
    bool bare = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool null = bare && (text.len == 0 || span_is(text, "~") || span_is_nocase(text, "null"));
    struct document_entry *entry =
        new_entry(b, null ? NODE_NULL : NODE_TEXT, line, event->data.scalar.anchor);
    entry->node.text = null ? NULL : span_dup(text);
    entry->node.bare = bare;
    entry->size.bytes = text.len;
    entry->complete = true;
    return attach(b, entry, err);
}

static bool add_alias(struct builder *b, const char *name, struct error *err)
{
    for (size_t i = b->document->entry_count; i-- > 0;) {
        const struct document_entry *entry = b->document->entries[i];
        if (entry->complete && entry->anchor != NULL && strcmp(entry->anchor, name) == 0)
            return attach(b, entry, err);
    }
    return error_set(err, ERR_INVALID,
                     "the alias *%s names nothing before it; text that starts with * needs quotes",
                     name);
}

static bool open_collection(struct builder *b, struct document_entry *entry, struct error *err)
{
    if (b->depth == MAX_DEPTH)
        return error_set(err, ERR_TOO_BIG, "nested more than %d deep", MAX_DEPTH);
    if (!attach(b, entry, err))
        return false;
    b->open[b->depth++] = entry;
    return true;
}

static bool add_event(struct builder *b, const yaml_event_t *event, size_t line, struct error *err)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(b, event, line, err);
    case YAML_ALIAS_EVENT:
        return add_alias(b, (const char *)event->data.alias.anchor, err);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(b, new_entry(b, NODE_LIST, line, event->data.sequence_start.anchor),
                               err);
    case YAML_MAPPING_START_EVENT:
        return open_collection(b, new_entry(b, NODE_MAP, line, event->data.mapping_start.anchor),
                               err);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        if (b->depth > 0)
            b->open[--b->depth]->complete = true;
        return true;
    default:
        return true;
    }
}

static bool syntax_error(const yaml_parser_t *parser, struct span text, struct error *err)
{
    size_t line = parser->problem_mark.line + 1;
    size_t at = parser->problem_mark.index;
    if (parser->error == YAML_READER_ERROR) {
        at = MIN_OF(parser->problem_offset, text.len);
        for (size_t i = 0; i < at; i++)
            line += text.data[i] == '\n';
    }
    struct span here = {0};
    for (size_t i = 0; i < line && span_take_line(&text, &here); i++)
        continue;
    return error_set(err, ERR_INVALID, "line %zu: not valid YAML: %s%s", line,
                     parser->problem == NULL ? "cannot be read" : parser->problem,
                     span_starts(here, "\t") ? " (indent with spaces, not tabs)" : "");
}

static bool build(struct builder *b, yaml_parser_t *parser, struct span text, struct error *err)
{
    for (bool done = false; !done;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return syntax_error(parser, text, err);
        size_t line = event.start_mark.line + 1;
        bool ok = add_event(b, &event, line, err);
        done = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
        if (!ok)
            return error_wrap(err, "line %zu", line);
    }
    return true;
}

bool document_parse(struct span text, struct document **out, struct error *err)
{
    AUTO(document) document = xcalloc(1, sizeof *document);
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        abort();
    yaml_parser_set_input_string(&parser, (const unsigned char *)(text.len ? text.data : ""),
                                 text.len);
    struct builder builder = {.document = document};
    bool ok = build(&builder, &parser, text, err);
    yaml_parser_delete(&parser);
    if (ok)
        *out = TAKE(document);
    return ok;
}

void document_free(struct document *document)
{
    if (document == NULL)
        return;
    for (size_t i = 0; i < document->entry_count; i++) {
        struct document_entry *entry = document->entries[i];
        free(entry->node.text);
        free(entry->node.children);
        free(entry->anchor);
        free(entry);
    }
    free(document->entries);
    free(document);
}

const struct node *document_root(const struct document *document)
{
    static const struct node nothing = {.type = NODE_NULL, .line = 1};
    return document->root == NULL ? &nothing : document->root;
}

const struct node *node_at(const struct node *map, const char *key)
{
    for (size_t i = 0; map != NULL && map->type == NODE_MAP && i < map->child_count; i += 2) {
        if (strcmp(map->children[i]->text, key) == 0)
            return map->children[i + 1];
    }
    return NULL;
}

const char *node_text_at(const struct node *map, const char *key)
{
    const struct node *value = node_at(map, key);
    return value == NULL ? NULL : value->text;
}
