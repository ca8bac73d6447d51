/* candidates.h: the findings of one review, from all of its agents. */
#pragma once

#include <pthread.h>

#include "app/review/agents/findings/candidate.h"

struct docket {
    pthread_mutex_t lock;
    struct finding **findings;
    size_t count;
    size_t places_taken;
};

#define DOCKET_INIT ((struct docket){.lock = PTHREAD_MUTEX_INITIALIZER})
#define AUTO_DOCKET __attribute__((cleanup(docket_release))) struct docket

/* Each can cost four VMs and a conversation, so a steered model gets only so many. */
#define DOCKET_MAX_REPORTS 100

void docket_release(struct docket *docket);

/* These two are safe in any thread. */

/* Counts one report. False once there have been too many. */
bool docket_take_place(struct docket *docket);

/* Takes the finding, in place of its agent's earlier one of that path and title.
 * False if that one stays, because it has a proof and this one has none. */
bool docket_add(struct docket *docket, struct finding *finding);

/* The rest is for when the agents are done. */

/* Puts the best first, in an order that does not depend on timing. */
void docket_sort(struct docket *docket);

/* Drops each pending finding that repeats a better one from another agent, and
 * returns how many are left pending. If that better one has since been
 * rejected, a duplicate that says something else is pending again. */
size_t docket_merge(struct docket *docket);

/* Gives the kept findings distinct fingerprints, and marks those that are among
 * `earlier`, unless that one's fingerprint is in `fixed`. Both may be NULL. */
void docket_mark_repeats(struct docket *docket, const json_t *earlier, const json_t *fixed);
