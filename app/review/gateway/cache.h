/* cache.h: package files on the host's disk, shared by every review.
 * Any thread or process may call. The cache is only ever a short cut, so its
 * failures are logged and never reach the caller. */
#pragma once

#include "base/span.h"

struct cache {
    char *folder;
    uint64_t limit_bytes;            /* 0 turns it off */
    _Atomic uint64_t arriving_bytes; /* in this process's unfinished entries */
};

/* An entry belongs to a URL and to the credentials, or NULL, that fetched it. */
struct cache_key {
    const char *url;
    const char *authorization;
};

/* The whole entry, open for reading, or -1. */
int cache_open(const struct cache *cache, struct cache_key key, uint64_t *size);

/* An entry on its way in. It has no name until it is committed, so neither a
 * reader nor a crash can come upon half of it. Every call accepts NULL. */
struct cache_entry;

/* NULL if it cannot be kept. */
struct cache_entry *cache_entry_new(struct cache *cache, struct cache_key key);
void cache_entry_add(struct cache_entry *entry, struct span bytes);
void cache_entry_commit(struct cache_entry *entry);
void cache_entry_free(struct cache_entry *entry);
