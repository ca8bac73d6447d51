/* pool.h: the tasks that this worker has in hand. Only the dispatcher calls. */
#pragma once

#include "app/worker/jobs/task.h"

struct pool;

NONNULL_RESULT struct pool *pool_new(const struct worker *worker);

/* Drops the tasks that are left, and waits until they have put their jobs back. */
void pool_free(struct pool *pool);
DEFINE_CLEANUP(pool)

/* Claims jobs, and starts a thread for each, until there are none or there is no room. */
MUST_USE bool pool_fill(struct pool *pool, struct error *err);

/* Clears away finished tasks, renews leases, and passes on requests to stop.
 * Call it at least once a second. */
MUST_USE bool pool_tend(struct pool *pool, struct error *err);

size_t pool_size(const struct pool *pool);
