#include "app/review/config/values.h"

#include "base/text.h"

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
