/* counts.h: a JSON object as a count for each of any number of words, which may be any bytes. */
#pragma once

#include "base/json.h"

static inline json_int_t counts_get(const json_t *counts, struct span word)
{
    return json_integer_value(json_object_getn(counts, word.data, word.len));
}

/* Gives the new count. */
static inline json_int_t counts_add(json_t *counts, struct span word, int amount)
{
    json_int_t count = counts_get(counts, word) + amount;
    json_object_setn_new_nocheck(counts, word.data, word.len, json_integer(count));
    return count;
}
