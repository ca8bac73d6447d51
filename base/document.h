/* document.h: one YAML document as a tree, with limits on depth and on aliases. */
#pragma once

#include "base/span.h"

enum node_type { NODE_NULL, NODE_TEXT, NODE_LIST, NODE_MAP };

struct node {
    enum node_type type;
    size_t line;
    char *text; /* of NODE_TEXT: UTF-8 with no NUL */
    bool bare;  /* that text had no quotes, and was no block */

    /* A list's items. In a map, keys and values take turns, and keys are text. */
    const struct node **children;
    size_t child_count;
};

struct document;

/* The caller caps the size of `text`. Errors start with "line N". */
MUST_USE bool document_parse(struct span text, struct document **out, struct error *err);
void document_free(struct document *document);
DEFINE_CLEANUP(document)

/* The value under a key, or NULL. `map` may be NULL, or no map. */
const struct node *node_at(const struct node *map, const char *key);

/* The same, and NULL too unless the value is text. */
const char *node_text_at(const struct node *map, const char *key);

/* NODE_NULL for an empty document. */
const struct node *document_root(const struct document *document);
