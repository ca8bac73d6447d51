/* sides.h: head and base, each prepared at most once: checkout, setup, build, services.
 * Any thread may call. What is returned lives, unchanged, as long as the sides do. */
#pragma once

#include "app/review/checks/base_cache.h"

struct prepared {
    struct tally steps[STEP_COUNT];
    enum step stopped_at;      /* the step that failed, or STEP_COUNT */
    struct snapshot *snapshot; /* NULL if the sandbox failed, or the steps are remembered */
    struct error failure;      /* of the sandbox */
};

static inline bool prepared_is_sound(const struct prepared *prepared)
{
    return prepared->snapshot != NULL && prepared->stopped_at == STEP_COUNT;
}

struct sides;

/* Borrows all three. */
NONNULL_RESULT struct sides *sides_new(const struct review *review, const struct plan *plan,
                                       const struct base_cache *cache);
void sides_free(struct sides *sides);

/* Prepares the side in TIER_TASK, or waits for the thread that is doing so. */
NONNULL_RESULT const struct prepared *sides_prepare(struct sides *sides, enum side side);

/* The side if it has been prepared, else NULL. */
const struct prepared *sides_peek(struct sides *sides, enum side side);

/* How the steps go on base: from an earlier review if one knows, else by preparing it. */
NONNULL_RESULT const struct prepared *sides_base_steps(struct sides *sides);
