/* sides.h: head and base, each prepared at most once: checkout, then its own plan's steps.
 * Any thread may call. What is returned lives, unchanged, as long as the sides do. */
#pragma once

#include "app/review/checks/base_cache.h"
#include "app/review/context/guest.h"
#include "app/review/layers/layers.h"

struct prepared {
    struct tally steps[STEP_COUNT];
    enum step stopped_at;        /* the step that did not pass, or STEP_COUNT */
    struct snapshot *snapshot;   /* NULL if the VM failed, or the steps are remembered */
    struct trial obstacle;       /* unless it is sound: what stands in for any run on it */
    struct strlist repositories; /* on github.com, that the steps asked for */
    char *advice;                /* why a download was refused, if it may have mattered */
    bool is_warm;                /* it started from a kept base */
    struct outage outage;        /* setup passed without a download, so failures count for nobody */
};

static inline bool prepared_is_sound(const struct prepared *prepared)
{
    return prepared->snapshot != NULL && prepared->stopped_at == STEP_COUNT;
}

struct sides;

/* Borrows all four. */
NONNULL_RESULT struct sides *sides_new(const struct review *review, const struct plan *head,
                                       const struct plan *base, const struct base_cache *cache);
void sides_free(struct sides *sides);

NONNULL_RESULT struct layers *sides_layers(const struct sides *sides);

/* Prepares the side in TIER_TASK, or waits for the thread that is doing so. */
NONNULL_RESULT const struct prepared *sides_prepare(struct sides *sides, enum side side);

/* The side if it has been prepared, else NULL. */
const struct prepared *sides_peek(struct sides *sides, enum side side);

/* How the steps went on base in an earlier review, or NULL. */
const struct prepared *sides_remembered(const struct sides *sides);

/* One more run of a step, after those before it, in a new VM of TIER_TASK. */
void sides_run_step(const struct sides *sides, enum side side, enum step step, int64_t limit_ms,
                    struct trial *out);

/* Runs a command that downloads, with the rights of that side's `setup`, in a guest of that
 * side. Gives any download that its upstream failed. */
struct outage sides_run_online(const struct sides *sides, enum side side, struct guest *guest,
                               const char *command, int64_t limit_ms, struct trial *out);

/* One run of a check in a fork of the side, in TIER_TASK. */
void sides_run_check(struct sides *sides, enum side side, const struct planned_check *check,
                     int64_t limit_ms, struct trial *out);
