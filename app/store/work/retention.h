/* retention.h: deleting records, because they are old or their owner has left. */
#pragma once

#include "app/store/work/schema.h"

/* Deletes some of what has been finished for `keep_ms`. *more says that there is more. */
MUST_USE bool retention_prune(struct db *db, int64_t keep_ms, bool *more, struct error *err);

/* Deletes the runs, their jobs and the pull requests of an installation's
 * repository, or with 0 of all of them. What a repository has gathered under a
 * later installation stays. Call it in a transaction. */
MUST_USE bool retention_forget(struct db *db, int64_t installation_id, int64_t repository_id,
                               struct error *err);

/* Whether retention_forget() would find anything of that repository. */
MUST_USE bool retention_holds(struct db *db, int64_t installation_id, int64_t repository_id,
                              bool *out, struct error *err);

/* Whether any run of the repository is still on record. */
MUST_USE bool retention_knows(struct db *db, int64_t repository_id, bool *out, struct error *err);
