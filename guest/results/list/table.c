#include "guest/results/list/table.h"

#include <stdlib.h>
#include <string.h>

struct table_entry {
    uint32_t hash;
    struct span key; /* stored after the record */
    max_align_t record[];
};

/* FNV-1a. */
uint32_t table_hash(struct span bytes)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < bytes.len; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001B3);
    return (uint32_t)(hash ^ hash >> 32);
}

static bool has_key(const struct table_entry *entry, struct span key, uint32_t hash)
{
    return entry->hash == hash && entry->key.len == key.len &&
           (key.len == 0 || memcmp(entry->key.data, key.data, key.len) == 0);
}

static struct table_entry **slot_of(const struct table *table, struct span key, uint32_t hash)
{
    size_t mask = table->capacity - 1;
    size_t i = hash & mask;
    while (table->slots[i] != NULL && !has_key(table->slots[i], key, hash))
        i = (i + 1) & mask;
    return &table->slots[i];
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = MAX_OF(2 * old.capacity, 16);
    table->slots = xcalloc(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i] != NULL)
            *slot_of(table, old.slots[i]->key, old.slots[i]->hash) = old.slots[i];
    }
    free(old.slots);
}

void *table_get(struct table *table, struct span key, size_t size)
{
    if (2 * table->len >= table->capacity)
        grow(table);
    uint32_t hash = table_hash(key);
    struct table_entry **slot = slot_of(table, key, hash);
    if (*slot != NULL)
        return (*slot)->record;

    struct table_entry *entry = xcalloc(1, sizeof *entry + size + key.len);
    char *copy = (char *)entry->record + size;
    if (key.len > 0)
        memcpy(copy, key.data, key.len);
    entry->hash = hash;
    entry->key = span_bytes(copy, key.len);
    *slot = entry;
    table->len++;
    return entry->record;
}

void *table_find(const struct table *table, struct span key)
{
    if (table->len == 0)
        return NULL;
    struct table_entry *entry = *slot_of(table, key, table_hash(key));
    return entry == NULL ? NULL : entry->record;
}

void table_release(struct table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        free(table->slots[i]);
    free(table->slots);
    *table = (struct table){0};
}
