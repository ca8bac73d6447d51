/* run_spec.h: what a run was asked to do. It is stored in the column `orders`.
 * A field that does not apply to the run is zero. */
#pragma once

#include "app/protocol/codec.h"

struct run_spec {
    bool commanded; /* a maintainer asked for this commit */
    bool full;      /* by `review full` */
    char *agent;    /* by `review AGENT` */

    /* The question of `ask` or the command of `run`, and where to reply. */
    char *text;
    int64_t comment, thread;

    int64_t comebacks; /* how many runs before it an outage left without a result */

    bool paused; /* it only takes the place of a check that no longer holds */

    bool dequeued; /* a merge queue's commit has since left the queue */
    char *base;    /* of a merge queue's commit, in records that have no `base_ref` */

    /* The base branch, and a digest of all else that policy looks at. */
    char *base_ref;
    char *facts;

    char *author; /* of the pull request */
    bool fork, draft;
};
extern const struct shape run_spec_shape;

/* AUTO_RUN_SPEC spec = {0}; */
#define AUTO_RUN_SPEC __attribute__((cleanup(run_spec_release))) struct run_spec
void run_spec_release(struct run_spec *spec);
