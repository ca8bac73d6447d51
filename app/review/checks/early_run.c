#include "app/review/checks/early_run.h"

#include <stdlib.h>

#include "app/review/checks/trial.h"
#include "app/review/context/record.h"
#include "app/review/plan/planner.h"
#include "base/thread.h"

struct early_run {
    const struct choice *choice;
    const struct planned_check *check;
    pthread_t thread;
    struct trial trial;
};

/* No failure here is reported: the check then simply runs after `build`. */
static void *run_check(void *context)
{
    struct early_run *run = context;
    const struct review *review = run->choice->review;
    struct layers *layers = sides_layers(run->choice->sides);
    struct error ignored = {0};
    if (!planner_find_registries(review, &ignored))
        return NULL;
    const struct layer *layer = layers_find(layers, STEP_COUNT);
    AUTO_FREE char *purpose = xasprintf("check:%s", run->check->name);
    AUTO(guest) guest = NULL;
    if (layer == NULL || layer->commit == NULL ||
        !guest_start(review, layer->snapshot, TIER_SPARE, purpose, &guest, &ignored) ||
        !layers_check_out(layers, layer, guest, SIDE_HEAD, &ignored) ||
        !guest_set_env(guest, run->choice->plans[SIDE_HEAD]->env, &ignored))
        return NULL;
    record_progress(review->record, "Running %s on head, beside build", run->check->name);
    trial_check(guest, run->check->command, 0, &run->trial);
    return NULL;
}

struct early_run *early_run_start(const struct choice *choice, const struct planned_check *check)
{
    const struct plan *plan = choice->plans[SIDE_HEAD];
    const struct planned_step *build = plan_step(plan, STEP_BUILD);
    if (build == NULL || !build->fills_cache || plan_step(plan, STEP_SERVICES) != NULL)
        return NULL;
    AUTO_FREE struct early_run *run = xcalloc(1, sizeof *run);
    *run = (struct early_run){.choice = choice, .check = check};
    struct error ignored = {0};
    return thread_start(run_check, run, &run->thread, &ignored) ? TAKE(run) : NULL;
}

void early_run_finish(struct early_run *run, struct tally *head)
{
    if (run == NULL)
        return;
    pthread_join(run->thread, NULL);

    /* It had to compile as well, so running out of time or memory says nothing. */
    if (head != NULL && (run->trial.ending == END_PASSED || run->trial.ending == END_FAILED))
        tally_add(head, &run->trial);
    trial_release(&run->trial);
    free(run);
}
