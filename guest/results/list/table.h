/* table.h: a hash table from bytes to records. It starts zeroed. */
#pragma once

#include "base/span.h"

struct table {
    struct table_entry **slots;
    size_t capacity;
    size_t len;
};

#define AUTO_TABLE __attribute__((cleanup(table_release))) struct table
void table_release(struct table *table);

/* The record under `key`, which is `size` zero bytes if it is new. It never moves. */
NONNULL_RESULT void *table_get(struct table *table, struct span key, size_t size);

/* The record under `key`, or NULL. */
void *table_find(const struct table *table, struct span key);

/* The same bytes give the same number in every run. */
uint32_t table_hash(struct span bytes);
