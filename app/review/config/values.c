#include "app/review/config/values.h"

#include <string.h>

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

bool read_word(const char *what, const struct node *word, const char *const *words, size_t *index,
               struct error *err)
{
    const char *typed = word->type == NODE_TEXT ? word->text : "";
    AUTO_BUF known = BUF_INIT(KIB);
    for (size_t i = 0; words[i] != NULL; i++) {
        if (span_is_nocase(span_trim(span_of(typed)), words[i])) {
            *index = i;
            return true;
        }
        buf_addf(&known, "%s%s", i == 0 ? "" : ", ", words[i]);
    }
    const char *nearest = text_nearest(typed, words);
    if (nearest != NULL)
        return mistake(word, err, "unknown %s \"%.80s\"; did you mean \"%s\"?", what, typed,
                       nearest);
    return mistake(word, err, "unknown %s \"%.80s\"; use one of: %s", what, typed, buf_str(&known));
}

size_t item_count(const struct node *value)
{
    return value->type == NODE_LIST ? value->child_count : value->type != NODE_NULL;
}

const struct node *item_at(const struct node *value, size_t i)
{
    return value->type == NODE_LIST ? value->children[i] : value;
}

bool read_list(const char *key, const struct node *value, struct strlist *out, struct error *err)
{
    strlist_release(out);
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        if (item->type != NODE_TEXT)
            return mistake(item, err, "%s must be a list of text", key);
        strlist_add(out, item->text);
    }
    return true;
}

bool read_switch(const char *what, const struct node *value, const char *const *words, bool *out,
                 struct error *err)
{
    size_t index = 0;
    if (!read_word(what, value, words, &index, err))
        return false;
    *out = index % 2 == 1;
    return true;
}

bool read_key(const char *what, const struct node *key, const char *const *keys, unsigned *seen,
              size_t *index, struct error *err)
{
    if (!read_word(what, key, keys, index, err))
        return false;
    if ((*seen & 1U << *index) != 0)
        return mistake(key, err, "%s is given twice", keys[*index]);
    *seen |= 1U << *index;
    return true;
}

/* Text that was copied from a web page has no-break spaces. */
static struct span trim_name(struct span name)
{
    name = span_trim(name);
    while (span_skip(&name, NO_BREAK_SPACE))
        name = span_trim(name);
    while (span_ends(name, NO_BREAK_SPACE))
        name = span_trim(span_head(name, name.len - strlen(NO_BREAK_SPACE)));
    return name;
}

bool read_names(const char *key, const struct node *value, struct strlist *out, struct error *err)
{
    strlist_release(out);
    for (size_t i = 0; i < item_count(value); i++) {
        const struct node *item = item_at(value, i);
        if (item->type != NODE_TEXT)
            return mistake(item, err, "%s must be a list of text", key);
        struct span rest = span_of(item->text);
        for (struct span name; span_take_field(&rest, item->bare ? ',' : '\0', &name);) {
            if (trim_name(name).len > 0)
                strlist_add_span(out, trim_name(name));
        }
    }
    return true;
}

static bool is_bare_word(const struct node *value, const char *const *words)
{
    while (*words != NULL && !span_is_nocase(span_of(value->text), *words))
        words++;
    return value->bare && *words != NULL;
}

bool says_off(const struct node *value)
{
    return is_bare_word(value, (const char *const[]){"false", "no", "off", "none", NULL});
}

bool says_on(const struct node *value)
{
    return is_bare_word(value, (const char *const[]){"true", "yes", "on", "auto", NULL});
}

const struct node *value_under(const struct node *map, const char *key)
{
    for (size_t i = 0; map->type == NODE_MAP && i < map->child_count; i += 2) {
        if (span_is_nocase(span_of(map->children[i]->text), key))
            return map->children[i + 1];
    }
    return NULL;
}
