/* values.h: the kinds of value that the config's keys share. */
#pragma once

#include "base/document.h"
#include "base/strlist.h"

#define MAX_NAME_LEN 64

/* Every error about a value reads "line N: KEY ...". */
#define mistake(node, err, fmt, ...) \
    error_set(err, ERR_INVALID, "line %zu: " fmt, (node)->line, __VA_ARGS__)

/* Finds a word in any case. `what` says what kind of word it should be. */
MUST_USE bool read_word(const char *what, const struct node *word, const char *const *words,
                        size_t *index, struct error *err);

/* The words come in pairs, of which the second means true. */
MUST_USE bool read_switch(const char *what, const struct node *value, const char *const *words,
                          bool *out, struct error *err);

/* Keys match in any case, so two that YAML tells apart may still be one. *seen starts as 0. */
MUST_USE bool read_key(const char *what, const struct node *key, const char *const *keys,
                       unsigned *seen, size_t *index, struct error *err);

/* One value stands for a list of one. */
size_t item_count(const struct node *value);
const struct node *item_at(const struct node *value, size_t i);
MUST_USE bool read_list(const char *key, const struct node *value, struct strlist *out,
                        struct error *err);

/* The same for names, which may also be joined by commas unless they are in quotes. */
MUST_USE bool read_names(const char *key, const struct node *value, struct strlist *out,
                         struct error *err);

/* For a key that takes no switch: whether it was given one, such as `false`, without quotes. */
bool says_off(const struct node *value);
bool says_on(const struct node *value);

/* The value under a key in any case, or NULL. */
const struct node *value_under(const struct node *map, const char *key);
