#include "app/review/checks/sides.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "app/review/plan/planner.h"
#include "app/review/repo/parts.h"
#include "base/thread.h"

/* The kind of an entry in the cache: what base's steps read on github.com. */
#define REPOSITORIES "repositories"

/* One pass over the steps, in one VM. */
struct pass {
    struct trial trials[STEP_COUNT];
    enum step stopped_at; /* the step that did not pass, or else the one after the last */
    struct trial failure; /* of the sandbox, outside any step */
    struct outage outage;
    struct strlist repositories;
    char *advice;
    const struct layer *layer; /* that it started from, or NULL */
    struct snapshot *snapshot;
};

/* What a pass is to do. */
struct course {
    enum side side;
    enum step last;
    enum step first_to_run; /* a kept layer may stand in for the steps before it */
    int64_t limit_ms;       /* of the last step; 0 for the config's */
    bool to_be_saved;
};

struct slot {
    pthread_mutex_t lock;
    bool done;
    struct prepared prepared;
};

struct sides {
    const struct review *review;
    const struct plan *plans[2];
    const struct base_cache *cache;
    struct layers *layers;
    struct slot slots[2];
    bool remembers;
    struct prepared remembered;
    struct strlist permitted; /* to a fork's head. Settled once head is prepared */
};

static void prepared_release(struct prepared *prepared)
{
    for (size_t i = 0; i < STEP_COUNT; i++)
        tally_release(&prepared->steps[i]);
    snapshot_free(prepared->snapshot);
    trial_release(&prepared->obstacle);
    strlist_release(&prepared->repositories);
    free(prepared->advice);
    *prepared = (struct prepared){0};
}

static bool remember(struct sides *sides)
{
    sides->remembered.stopped_at = STEP_COUNT;
    for (enum step step = 0; step < STEP_COUNT; step++) {
        const char *command = plan_command(sides->plans[SIDE_BASE], step);
        if (command != NULL && !base_cache_load(sides->cache, step_name(step), command,
                                                &sides->remembered.steps[step]))
            return false;
    }
    return base_cache_load_names(sides->cache, REPOSITORIES, &sides->remembered.repositories);
}

struct sides *sides_new(const struct review *review, const struct plan *head,
                        const struct plan *base, const struct base_cache *cache)
{
    struct sides *sides = xcalloc(1, sizeof *sides);
    *sides = (struct sides){
        .review = review, .plans = {[SIDE_HEAD] = head, [SIDE_BASE] = base}, .cache = cache};
    for (size_t i = 0; i < ARRAY_LEN(sides->slots); i++)
        pthread_mutex_init(&sides->slots[i].lock, NULL);
    sides->layers = layers_new(review, head, base);
    sides->remembers = remember(sides);
    base_cache_load_names(cache, REPOSITORIES, &sides->permitted);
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
    strlist_release(&sides->permitted);
    layers_free(sides->layers);
    free(sides);
}

struct layers *sides_layers(const struct sides *sides)
{
    return sides->layers;
}

/* Call it holding no VM, since it may start one. */
static bool find_registries(const struct sides *sides, enum side side, struct error *err)
{
    const struct plan *plan = sides->plans[side];
    return (plan_step(plan, STEP_TOOLS) == NULL && plan_step(plan, STEP_SETUP) == NULL) ||
           planner_find_registries(sides->review, err);
}

/* The installer says so when it takes another version than the one asked for. */
static void pass_on_notes(const struct sides *sides, const struct trial *trial)
{
    struct span rest = span_of(trial->output);
    for (struct span line; span_take_line(&rest, &line);) {
        if (span_skip(&line, "note: "))
            record_advice(sides->review->record, "%.*s", SPAN_ARG(line));
    }
}

/* Maven's setup is told never to fail, so a refusal shows only in a later command. */
static void pass_on_advice(const struct sides *sides, const char *command, const char *advice)
{
    if (advice != NULL && strstr(command, "--fail-never") != NULL)
        record_advice(sides->review->record, "%s", advice);
}

/* The one place where the registries are opened to a repository. They close again whatever
 * happens, which also cuts off anything that the step left running. */
struct outage sides_run_online(const struct sides *sides, enum side side, struct guest *guest,
                               const char *command, int64_t limit_ms, struct trial *out)
{
    const struct review *review = sides->review;
    struct gateway_session *session = guest_gateway(guest);
    /* After a conflict, base is an old commit of the author's choice, and permits nothing. */
    if (!review_request_is_trusted(review->request) && !review->merged)
        gateway_session_limit(session, &(struct strlist){0});
    else if (!review_request_is_trusted(review->request) && side == SIDE_HEAD)
        gateway_session_limit(session, &sides->permitted);
    gateway_session_open(session, GATEWAY_REGISTRIES);
    trial_step(guest, command, limit_ms, out);
    gateway_session_open(session, GATEWAY_CLOSED);
    return gateway_session_outage(session);
}

static void run_online(const struct sides *sides, enum side side, struct guest *guest,
                       const char *command, int64_t limit_ms, struct pass *pass)
{
    struct trial *trial = &pass->trials[pass->stopped_at];
    struct gateway_session *session = guest_gateway(guest);
    pass->outage = sides_run_online(sides, side, guest, command, limit_ms, trial);
    gateway_session_repositories(session, &pass->repositories);
    if (pass->stopped_at == STEP_TOOLS)
        pass_on_notes(sides, trial);

    AUTO_FREE char *advice = gateway_session_advice(session);
    if (trial->ending != END_PASSED && advice != NULL)
        pass->advice = TAKE(advice);
    else
        pass_on_advice(sides, command, advice);
}

/* In one VM, each step's names include those of the steps before it. */
static void add_refused(const struct layer *layer, struct trial *trial)
{
    for (size_t step = 0; layer != NULL && step < layer->step_count; step++) {
        for (size_t i = 0; i < layer->steps[step].refused.len; i++)
            strlist_add_once(&trial->refused, layer->steps[step].refused.items[i]);
    }
}

/* Leaves the pass as if it had run the layer's steps. */
static void take_layer(const struct sides *sides, enum side side, const struct layer *layer,
                       struct pass *pass)
{
    pass->layer = layer;
    for (; pass->stopped_at < layer->step_count; pass->stopped_at++) {
        const struct layer_step *kept = &layer->steps[pass->stopped_at];
        const char *command = plan_command(sides->plans[side], pass->stopped_at);
        struct trial *trial = &pass->trials[pass->stopped_at];
        if (command == NULL)
            continue;
        *trial = (struct trial){.ending = END_PASSED,
                                .duration_ms = kept->duration_ms,
                                .output = span_dup(span_of(kept->output))};
        add_refused(&(struct layer){.steps = layer->steps, .step_count = pass->stopped_at + 1},
                    trial);
        pass_on_advice(sides, command, layer->advice);
    }
    pass_on_notes(sides, &pass->trials[STEP_TOOLS]);
    for (size_t i = 0; i < layer->repositories.len; i++)
        strlist_add(&pass->repositories, layer->repositories.items[i]);
}

/* With Maven, say, a download that failed in setup shows only in a later command. */
static void excuse_by_outage(struct trial *trial, const struct outage *outage)
{
    if (!outage_happened(outage) || !trial_counts(trial) || trial->ending == END_PASSED)
        return;
    trial_set_aside(trial, END_LOST, outage->cause);
    trial->retry_at = outage->retry_at;
}

static void run_steps(const struct sides *sides, struct course course, struct guest *guest,
                      struct pass *pass)
{
    for (; pass->stopped_at <= course.last; pass->stopped_at++) {
        enum step step = pass->stopped_at;
        struct trial *trial = &pass->trials[step];
        int64_t limit_ms = step == course.last ? course.limit_ms : 0;
        const char *command = plan_command(sides->plans[course.side], step);
        if (command == NULL)
            continue;
        record_progress(sides->review->record, "Running %s on %s", step_name(step),
                        side_names[course.side]);
        if (step <= STEP_SETUP)
            run_online(sides, course.side, guest, command, limit_ms, pass);
        else
            trial_step(guest, command, limit_ms, trial);
        add_refused(pass->layer, trial);
        excuse_by_outage(trial, &pass->outage);
        excuse_by_outage(trial, &sides->review->parts->outage);
        if (trial->ending != END_PASSED)
            return;
    }
}

static void pass_release(struct pass *pass)
{
    for (size_t i = 0; i < STEP_COUNT; i++)
        trial_release(&pass->trials[i]);
    trial_release(&pass->failure);
    strlist_release(&pass->repositories);
    free(pass->advice);
    snapshot_free(pass->snapshot);
    *pass = (struct pass){0};
}

/* The run that ended it early, if any did. */
static const struct trial *mishap_of(const struct pass *pass)
{
    bool in_step = pass->failure.ending == END_NONE && pass->stopped_at < STEP_COUNT;
    return in_step ? &pass->trials[pass->stopped_at] : &pass->failure;
}

/* `layer` may be NULL. */
static bool start_guest(const struct sides *sides, struct course course, const struct layer *layer,
                        struct guest **out, struct error *err)
{
    const struct review *review = sides->review;
    AUTO_FREE char *purpose = xasprintf("prepare:%s", side_names[course.side]);
    struct snapshot *parent = layer != NULL ? layer->snapshot : parts_snapshot(review);
    AUTO(guest) guest = NULL;
    if (!(course.to_be_saved ? guest_start_to_save : guest_start)(review, parent, TIER_TASK,
                                                                  purpose, &guest, err))
        return false;
    if (layer != NULL ? !layers_check_out(sides->layers, layer, guest, course.side, err)
                      : !parts_check_out(guest, course.side, err))
        return false;
    *out = TAKE(guest);
    return true;
}

/* A layer that does not work costs only a cold start. */
static bool start_pass(const struct sides *sides, struct course course, struct pass *pass,
                       struct guest **out, struct error *err)
{
    const struct layer *layer = layers_find(sides->layers, course.first_to_run);
    struct error why = {0};
    if (layer != NULL && start_guest(sides, course, layer, out, &why)) {
        record_progress(sides->review->record, "Starting %s from the kept %s",
                        side_names[course.side], layer->commit != NULL ? "setup" : "tools");
        take_layer(sides, course.side, layer, pass);
        return true;
    }
    if (layer != NULL)
        layers_give_up(sides->layers, &why);
    return start_guest(sides, course, NULL, out, err);
}

static bool try_pass(const struct sides *sides, struct course course, struct pass *pass,
                     struct error *err)
{
    AUTO(guest) guest = NULL;
    if (!find_registries(sides, course.side, err) ||
        !start_pass(sides, course, pass, &guest, err) ||
        !guest_set_env(guest, sides->plans[course.side]->env, err))
        return false;
    run_steps(sides, course, guest, pass);

    /* Agents can look into a step that failed, but not into a VM that is dead or damaged. */
    bool is_alive = mishap_of(pass)->ending < END_CRASHED;
    return !course.to_be_saved || !is_alive || guest_snapshot(TAKE(guest), &pass->snapshot, err);
}

/* A setup that passed without one of its downloads is made once more, and then let stand. */
static bool await_better_setup(const struct sides *sides, const struct pass *pass, unsigned tries)
{
    struct outage outage = pass->outage;
    const struct trial lost = {
        .ending = END_LOST, .output = outage.cause, .retry_at = outage.retry_at};
    return outage_happened(&outage) && tries == 1 && trial_await_retry(sides->review, &lost, tries);
}

static void make_pass(const struct sides *sides, struct course course, struct pass *pass)
{
    for (unsigned tries = 1;; tries++) {
        struct error err = {0};
        pass_release(pass);
        if (!try_pass(sides, course, pass, &err))
            trial_abandon(sides->review, &pass->failure, &err);
        /* A checkout that is too big, say, will be so the next time too. */
        if (err.kind == ERR_INVALID || err.kind == ERR_TOO_BIG)
            pass->failure.ending = END_BLOCKED;
        if (!trial_await_retry(sides->review, mishap_of(pass), tries) &&
            !await_better_setup(sides, pass, tries))
            return;
    }
}

/* What stands in for a run that the pass did not get to. */
static void describe_obstacle(const struct pass *pass, struct trial *out)
{
    const struct trial *mishap = mishap_of(pass);
    trial_release(out);
    if (trial_counts(mishap)) {
        out->ending = END_BLOCKED;
        out->output = xasprintf("`%s` fails", step_name(pass->stopped_at));
    } else if (mishap->ending != END_NONE) {
        out->ending = mishap->ending;
        out->output = span_dup(span_before(span_of(mishap->output), "\n"));
    }
}

static void attempt(const struct sides *sides, enum side side, struct prepared *prepared)
{
    struct pass pass = {0};
    struct course course = {
        .side = side, .last = STEP_COUNT - 1, .first_to_run = STEP_COUNT, .to_be_saved = true};
    make_pass(sides, course, &pass);
    prepared->is_warm = pass.layer != NULL && pass.layer->commit != NULL;
    describe_obstacle(&pass, &prepared->obstacle);
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (pass.trials[step].ending != END_NONE)
            tally_add(&prepared->steps[step], &pass.trials[step]);
    }
    snapshot_free(prepared->snapshot);
    prepared->snapshot = TAKE(pass.snapshot);
    prepared->stopped_at = pass.stopped_at;
    prepared->outage = outage_happened(&pass.outage) ? pass.outage : sides->review->parts->outage;
    for (size_t i = 0; i < pass.repositories.len; i++)
        strlist_add_once(&prepared->repositories, pass.repositories.items[i]);
    free(prepared->advice);
    prepared->advice = TAKE(pass.advice);
    pass_release(&pass);
}

/* A step that fails once by chance should not cost the review its checks. */
static bool deserves_second_attempt(const struct prepared *prepared)
{
    if (prepared->stopped_at == STEP_COUNT)
        return false;
    const struct tally *step = &prepared->steps[prepared->stopped_at];
    return step->failures > 0 && step->shown.ending != END_TIMED_OUT;
}

static void prepare_base(const struct sides *sides, struct prepared *prepared)
{
    attempt(sides, SIDE_BASE, prepared);
    if (deserves_second_attempt(prepared))
        attempt(sides, SIDE_BASE, prepared);
    if (!prepared_is_sound(prepared) || outage_happened(&prepared->outage))
        return;
    for (enum step step = 0; step < STEP_COUNT; step++)
        base_cache_store(sides->cache, step_name(step), plan_command(sides->plans[SIDE_BASE], step),
                         &prepared->steps[step]);
    base_cache_store_names(sides->cache, REPOSITORIES, &prepared->repositories);
}

static const struct prepared *base_once(struct sides *sides)
{
    struct slot *slot = &sides->slots[SIDE_BASE];
    LOCKED(&slot->lock);
    if (!slot->done)
        prepare_base(sides, &slot->prepared);
    slot->done = true;
    return &slot->prepared;
}

/* A fork's head may read what base reads, which is known only once base is prepared. True if
 * that lets it have something that it was refused. */
static bool permit_more(struct sides *sides, const struct prepared *head)
{
    bool more = false;
    if (review_request_is_trusted(sides->review->request) || !sides->review->merged)
        return false;
    for (size_t i = 0; i < head->repositories.len && !more; i++) {
        const char *repository = head->repositories.items[i];
        more = !strlist_has(&sides->permitted, repository) &&
               strlist_has(&base_once(sides)->repositories, repository);
    }
    const struct strlist *of_base = more ? &base_once(sides)->repositories : NULL;
    for (size_t i = 0; more && i < of_base->len; i++)
        strlist_add_once(&sides->permitted, of_base->items[i]);
    return more;
}

static void prepare_head(struct sides *sides, struct prepared *prepared)
{
    attempt(sides, SIDE_HEAD, prepared);
    if (permit_more(sides, prepared)) {
        prepared_release(prepared);
        attempt(sides, SIDE_HEAD, prepared);
    }
    if (deserves_second_attempt(prepared))
        attempt(sides, SIDE_HEAD, prepared);
}

const struct prepared *sides_prepare(struct sides *sides, enum side side)
{
    if (side == SIDE_BASE)
        return base_once(sides);
    struct slot *slot = &sides->slots[SIDE_HEAD];
    LOCKED(&slot->lock);
    if (!slot->done)
        prepare_head(sides, &slot->prepared);
    slot->done = true;
    return &slot->prepared;
}

const struct prepared *sides_peek(struct sides *sides, enum side side)
{
    struct slot *slot = &sides->slots[side];
    LOCKED(&slot->lock);
    return slot->done ? &slot->prepared : NULL;
}

const struct prepared *sides_remembered(const struct sides *sides)
{
    return sides->remembers ? &sides->remembered : NULL;
}

void sides_run_step(const struct sides *sides, enum side side, enum step step, int64_t limit_ms,
                    struct trial *out)
{
    struct pass pass = {0};
    struct course course = {.side = side, .last = step, .first_to_run = step, .limit_ms = limit_ms};
    make_pass(sides, course, &pass);
    /* A side that needs no such step gets past it. */
    if (pass.trials[step].ending == END_NONE && pass.stopped_at > step) {
        *out = (struct trial){.ending = END_PASSED, .output = xstrdup("")};
    } else if (pass.trials[step].ending == END_NONE) {
        describe_obstacle(&pass, out);
    } else {
        *out = pass.trials[step];
        pass.trials[step] = (struct trial){0};
    }
    pass_release(&pass);
}

void sides_run_check(struct sides *sides, enum side side, const struct planned_check *check,
                     int64_t limit_ms, struct trial *out)
{
    const struct prepared *prepared = sides_prepare(sides, side);
    if (!prepared_is_sound(prepared)) {
        trial_set_aside(out, prepared->obstacle.ending, prepared->obstacle.output);
        return;
    }
    AUTO_FREE char *purpose =
        xasprintf("%s:%s", side == SIDE_HEAD ? "check" : "base-check", check->name);
    trial_check_in_child(sides->review, prepared->snapshot, purpose, check->command, limit_ms, out);
    excuse_by_outage(out, &prepared->outage);
}
