/* candidates.h: the findings of one review, from all of its agents. */
#pragma once

#include <pthread.h>

#include "app/review/agents/findings/candidate.h"

struct candidates {
    pthread_mutex_t lock;
    struct candidate **items;
    size_t count;
    size_t reports;
};

#define CANDIDATES_INIT ((struct candidates){.lock = PTHREAD_MUTEX_INITIALIZER})
#define AUTO_CANDIDATES __attribute__((cleanup(candidates_release))) struct candidates

/* Each can cost eight VMs and a conversation, so a steered model gets only so many. */
#define CANDIDATES_MAX_REPORTS 100

void candidates_release(struct candidates *candidates);

/* These two are safe in any thread. */

/* Counts one report. False once there have been too many. */
bool candidates_count_report(struct candidates *candidates);

/* Takes the finding, in place of its agent's earlier one of that path and title.
 * False if that one stays, because it has a proof and this one has none. */
bool candidates_add(struct candidates *candidates, struct candidate *candidate);

/* The rest is for when the agents are done. */

/* Puts the best first, in an order that does not depend on timing. */
void candidates_sort(struct candidates *candidates);

/* Drops each pending finding that repeats a better one from another agent, and
 * returns how many are left pending. If that better one has since been
 * rejected or left unjudged, a duplicate that says something else is pending again. */
size_t candidates_merge(struct candidates *candidates);

/* Adds each to the report's `findings` or `dropped`. `history` may be NULL. */
void candidates_report(const struct candidates *candidates, const struct history *history,
                       const struct diff *diff, struct report *report);
