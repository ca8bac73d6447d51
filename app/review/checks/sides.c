#include "app/review/checks/sides.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/thread.h"

EMBED(requirements_script, "guest/tools/requirements.py")

struct slot {
    pthread_mutex_t lock;
    bool done;
    struct prepared prepared;
};

struct sides {
    const struct review *review;
    const struct plan *plan;
    const struct base_cache *cache;
    struct slot slots[2];
    bool remembers;
    struct prepared remembered;
};

static void prepared_release(struct prepared *prepared)
{
    for (size_t i = 0; i < STEP_COUNT; i++)
        tally_release(&prepared->steps[i]);
    snapshot_free(prepared->snapshot);
}

static bool remember(struct sides *sides)
{
    sides->remembered.stopped_at = STEP_COUNT;
    for (enum step step = 0; step < STEP_COUNT; step++) {
        const char *command = sides->plan->steps[step];
        if (command != NULL && !base_cache_load(sides->cache, step_name(step), command,
                                                &sides->remembered.steps[step]))
            return false;
    }
    return true;
}

struct sides *sides_new(const struct review *review, const struct plan *plan,
                        const struct base_cache *cache)
{
    struct sides *sides = xcalloc(1, sizeof *sides);
    *sides = (struct sides){.review = review, .plan = plan, .cache = cache};
    for (size_t i = 0; i < ARRAY_LEN(sides->slots); i++)
        pthread_mutex_init(&sides->slots[i].lock, NULL);
    sides->remembers = remember(sides);
    return sides;
}

void sides_free(struct sides *sides)
{
    if (sides == NULL)
        return;
    for (size_t i = 0; i < ARRAY_LEN(sides->slots); i++) {
        prepared_release(&sides->slots[i].prepared);
        pthread_mutex_destroy(&sides->slots[i].lock);
    }
    prepared_release(&sides->remembered);
    free(sides);
}

/* Call it holding no VM, since it may start one. */
static bool find_registries(const struct sides *sides, struct error *err)
{
    const struct review *review = sides->review;
    const struct vm_options options = {
        .tier = TIER_TASK,
        .start_by = review->by,
        .ttl_ms = deadline_left_ms(review->by),
    };
    return sides->plan->steps[STEP_SETUP] == NULL ||
           gateway_find_registries(review->gateway, review->template, &options, err);
}

/* The one place where the registries are opened. They close again whatever
 * happens, which also cuts off anything that setup left running. */
static bool run_setup(const struct sides *sides, struct guest *guest, struct trial *out,
                      struct error *err)
{
    if (strstr(sides->plan->steps[STEP_SETUP], REQUIREMENTS_SCRIPT) != NULL &&
        !vm_write_file(guest_vm(guest), REQUIREMENTS_SCRIPT, requirements_script(), err))
        return false;
    struct gateway_session *session = guest_gateway(guest);
    gateway_session_open(session, GATEWAY_REGISTRIES);
    bool ran = trial_step(guest, sides->plan->steps[STEP_SETUP], out, err);
    gateway_session_open(session, GATEWAY_CLOSED);
    AUTO_FREE char *advice = gateway_session_advice(session);
    if (advice != NULL && out->ending != END_PASSED)
        record_note(sides->review->record, "%s", advice);
    return ran;
}

static bool run_steps(const struct sides *sides, enum side side, struct guest *guest,
                      struct prepared *prepared, struct error *err)
{
    for (prepared->stopped_at = 0; prepared->stopped_at < STEP_COUNT; prepared->stopped_at++) {
        enum step step = prepared->stopped_at;
        const char *command = sides->plan->steps[step];
        if (command == NULL)
            continue;
        record_progress(sides->review->record, "Running %s on %s", step_name(step),
                        side_names[side]);
        AUTO_TRIAL trial = {0};
        if (!(step == STEP_SETUP ? run_setup(sides, guest, &trial, err)
                                 : trial_step(guest, command, &trial, err)))
            return error_wrap(err, "running %s", step_name(step));
        tally_add(&prepared->steps[step], &trial);
        if (trial.ending != END_PASSED)
            break;
    }
    return true;
}

static void attempt(const struct sides *sides, enum side side, struct prepared *prepared)
{
    const struct review *review = sides->review;
    struct error *err = &prepared->failure;
    AUTO_FREE char *purpose = xasprintf("prepare:%s", side_names[side]);
    AUTO(guest) guest = NULL;
    snapshot_free(TAKE(prepared->snapshot));
    if (!find_registries(sides, err) ||
        !guest_start_to_save(review, review->fetched, TIER_TASK, purpose, &guest, err) ||
        !guest_checkout(guest, side, err) || !run_steps(sides, side, guest, prepared, err) ||
        !guest_snapshot(TAKE(guest), &prepared->snapshot, err))
        error_record_context(err, "preparing %s", side_names[side]);
}

/* A download that fails once must not be blamed on the change. */
static void prepare_head(const struct sides *sides, struct prepared *head)
{
    attempt(sides, SIDE_HEAD, head);
    if (head->snapshot == NULL || head->stopped_at == STEP_COUNT)
        return;
    if (trial_failed(&head->steps[head->stopped_at].shown))
        attempt(sides, SIDE_HEAD, head);
}

/* A failure is not kept, since it may be a registry's. */
static void prepare_base(const struct sides *sides, struct prepared *base)
{
    attempt(sides, SIDE_BASE, base);
    if (base->snapshot == NULL)
        record_skipped(sides->review->record, "Nothing could run on base: %s.",
                       base->failure.message);
    for (enum step step = 0; step < STEP_COUNT && prepared_is_sound(base); step++)
        base_cache_store(sides->cache, step_name(step), sides->plan->steps[step],
                         &base->steps[step]);
}

const struct prepared *sides_prepare(struct sides *sides, enum side side)
{
    struct slot *slot = &sides->slots[side];
    LOCKED(&slot->lock);
    if (!slot->done)
        (side == SIDE_HEAD ? prepare_head : prepare_base)(sides, &slot->prepared);
    slot->done = true;
    return &slot->prepared;
}

const struct prepared *sides_peek(struct sides *sides, enum side side)
{
    struct slot *slot = &sides->slots[side];
    LOCKED(&slot->lock);
    return slot->done ? &slot->prepared : NULL;
}

const struct prepared *sides_base_steps(struct sides *sides)
{
    if (sides->remembers && sides_peek(sides, SIDE_BASE) == NULL)
        return &sides->remembered;
    return sides_prepare(sides, SIDE_BASE);
}
