/* candidates.h: the findings of one review, from all of its agents. */
#pragma once

#include <pthread.h>

#include "app/review/agents/findings/candidate.h"

struct candidates {
    pthread_mutex_t lock;
    struct candidate **items;
    size_t count;
    size_t reports;
    size_t last_serial;
};

#define CANDIDATES_INIT ((struct candidates){.lock = PTHREAD_MUTEX_INITIALIZER})
#define AUTO_CANDIDATES __attribute__((cleanup(candidates_release))) struct candidates

/* Each can cost eight VMs and a conversation, so a steered model gets only so many. */
#define CANDIDATES_MAX_REPORTS 100

void candidates_release(struct candidates *candidates);

/* These are safe in any thread. */

/* Counts one report. False once there have been too many. */
bool candidates_count_report(struct candidates *candidates);

/* Takes the finding, in place of its agent's earlier one of that path and title.
 * False if that one stays, because it has a proof and this one has none. */
bool candidates_add(struct candidates *candidates, struct candidate *candidate);

/* If its agent has proved this finding before, with the same script or with one that it now
 * leaves out to send a fix, moves that proof over. Add the candidate afterwards. */
bool candidates_inherit_proof(struct candidates *candidates, struct candidate *candidate);

/* Whether another agent has proved the very same. */
bool candidates_have_proven_twin(struct candidates *candidates, const struct candidate *candidate);

/* False if that agent has no such finding. */
bool candidates_withdraw(struct candidates *candidates, size_t agent_index, const char *path,
                         const char *title);

/* Adds a line for each finding that other agents have made since *seen, which starts as 0. */
void candidates_list_news(struct candidates *candidates, size_t agent_index, size_t *seen,
                          struct buf *out);

/* The rest is for when the agents are done. */

/* Puts the best first, in an order that does not depend on timing. */
void candidates_sort(struct candidates *candidates);

/* Drops each pending finding that has the lines and nearly the title of a better one from
 * another agent, and returns how many are left pending. Any subtler likeness is for the
 * sceptic. A duplicate is pending again if its original has been rejected or left unjudged. */
size_t candidates_merge(struct candidates *candidates);

/* Whether others may be dropped as its duplicates. */
bool candidates_may_stand_for_others(const struct candidate *candidate);

/* Adds each to the report's `findings` or `dropped`. `history` may be NULL. */
void candidates_report(const struct candidates *candidates, const struct history *history,
                       const struct diff *diff, struct report *report);
