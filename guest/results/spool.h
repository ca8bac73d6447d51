/* spool.h: bytes kept in an unlinked file, and not in the memory that the check needs. */
#pragma once

#include "base/span.h"

#define SPOOL_MAX (512 * MIB)

struct spool {
    int fd;
    const char *map;
    size_t len;
    bool has_lost; /* some bytes did not fit, or could not be written */
};

/* A spool that cannot be opened loses all that is added. It lasts until the exit. */
void spool_open(struct spool *spool);

void spool_add(struct spool *spool, struct span bytes);

/* Stays valid as more is added. */
struct span spool_span(const struct spool *spool);
