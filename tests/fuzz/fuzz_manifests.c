/* A repository's lock files, through comparison. */
#include <stdlib.h>

#include "app/review/observations/lockfile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_move(void *context, const struct lock_move *move)
{
    (void)context;
    if (move->line == 0 || !span_contains(span_of(move->place), "://"))
        abort();
}

static void ignore_move(void *context, const struct lock_move *move)
{
    (void)context, (void)move;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_bytes(data, size);
    lockfile_compare("yarn.lock", span_head(input, size / 2), input, check_move, NULL);
    lockfile_compare("package-lock.json", span_head(input, size / 2), input, check_move, NULL);
    lockfile_compare("go.mod", span_head(input, size / 2), input, ignore_move, NULL);
    return 0;
}
