#include "app/review/checks/early_run.h"

#include <stdlib.h>

#include "app/review/checks/trial.h"
#include "app/review/config/config.h"
#include "app/review/context/record.h"
#include "app/review/plan/planner.h"
#include "base/thread.h"

struct early_run {
    const struct choice *choice;
    const struct check *check;
    pthread_t thread;
    struct trial trial;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    struct vm *vm; /* while the check runs */
    bool is_over;  /* it has ended, or must not begin */
};

/* How long it may go on after `build`. A check that hangs loses this much. */
static int64_t patience_ms(const struct choice *choice)
{
    return choice->review->config->timeout_ms / 5;
}

static bool begin(struct early_run *run, struct vm *vm)
{
    LOCKED(&run->lock);
    run->vm = run->is_over ? NULL : vm;
    return !run->is_over;
}

static void end(struct early_run *run)
{
    LOCKED(&run->lock);
    run->vm = NULL;
    run->is_over = true;
    pthread_cond_signal(&run->ended);
}

/* No failure here is reported: the check then simply runs after `build`. */
static bool start_guest(const struct early_run *run, struct guest **out)
{
    const struct review *review = run->choice->review;
    struct layers *layers = sides_layers(run->choice->sides);
    struct error ignored = {0};
    if (!planner_find_registries(review, &ignored))
        return false;
    const struct layer *layer = layers_find(layers, STEP_COUNT);
    AUTO_FREE char *purpose = xasprintf("check:%s", run->check->name);
    return layer != NULL && layer->commit != NULL &&
           guest_start(review, layer->snapshot, TIER_SPARE, purpose, out, &ignored) &&
           layers_check_out(layers, layer, *out, SIDE_HEAD, &ignored) &&
           guest_set_env(*out, run->choice->plans[SIDE_HEAD]->env, &ignored);
}

static void *run_check(void *context)
{
    struct early_run *run = context;
    AUTO(guest) guest = NULL;
    if (start_guest(run, &guest) && begin(run, guest_vm(guest))) {
        record_progress(run->choice->review->record, "Running %s on head, beside build",
                        run->check->name);
        trial_check(guest, run->check->command, 0, &run->trial);
    }
    end(run);
    return NULL;
}

struct early_run *early_run_start(const struct choice *choice, const struct check *check)
{
    const struct plan *plan = choice->plans[SIDE_HEAD];
    const struct planned_step *build = plan_step(plan, STEP_BUILD);
    if (build == NULL || !build->fills_cache || plan_step(plan, STEP_SERVICES) != NULL)
        return NULL;

    /* Any other check has to wait for base's `build` anyway, and a long one gains little. */
    if (!check->base.remembered || check->base.longest_ms > patience_ms(choice) / 2)
        return NULL;
    AUTO_FREE struct early_run *run = xcalloc(1, sizeof *run);
    *run = (struct early_run){.choice = choice,
                              .check = check,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .ended = PTHREAD_COND_INITIALIZER};
    struct error ignored = {0};
    return thread_start(run_check, run, &run->thread, &ignored) ? TAKE(run) : NULL;
}

static void stop_by(struct early_run *run, struct deadline by)
{
    LOCKED(&run->lock);
    while (!run->is_over && deadline_cond_wait(&run->ended, &run->lock, by))
        continue;
    run->is_over = true;
    if (run->vm != NULL)
        vm_interrupt(run->vm);
}

void early_run_finish(struct early_run *run, struct tally *head)
{
    if (run == NULL)
        return;
    stop_by(run, deadline_in(head == NULL ? 0 : patience_ms(run->choice)));
    pthread_join(run->thread, NULL);

    /* It had to compile as well, so running out of time or memory says nothing. */
    if (head != NULL && (run->trial.ending == END_PASSED || run->trial.ending == END_FAILED))
        tally_add_early(head, &run->trial, run->check->base.longest_ms);
    trial_release(&run->trial);
    free(run);
}
