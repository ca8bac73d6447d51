#include "app/store/work/retention.h"

#include "app/store/work/spend.h"

/* Few enough that other threads do not wait long for the connection. */
#define BATCH 200

/* Longer than GitHub offers to redeliver, whatever the limit on records. */
#define COMMAND_KEEP_MS (30 * 24 * HOUR_MS)

#define OF_OWNER " installation_id = $1 AND (repository_id = $2 OR $2 = 0)"
#define OF_REPOSITORY " installation_id = $1 AND repository_id = $2"

bool retention_prune(struct db *db, int64_t keep_ms, bool *more, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "DELETE FROM runs WHERE finished_ms > 0 AND serial IN (SELECT serial FROM runs"
                  " WHERE finished_ms BETWEEN 1 AND {now} - $1 LIMIT $2) RETURNING serial",
                  DB_ARGS(db_int(keep_ms), db_int(BATCH)), &rows, err))
        return false;
    *more = db_rows_count(rows) == BATCH;
    if (*more)
        return true;

    /* A pause and a fork's head outlast the records, but the findings, which quote code, do not. */
    return db_exec(db,
                   "DELETE FROM pulls WHERE touched_ms <= {now} - $1"
                   " AND paused = 0 AND is_open_fork = 0",
                   DB_ARGS(db_int(keep_ms)), err) &&
           db_exec(db,
                   "UPDATE pulls SET earlier = NULL"
                   " WHERE touched_ms <= {now} - $1 AND earlier IS NOT NULL",
                   DB_ARGS(db_int(keep_ms)), err) &&
           db_exec(db, "DELETE FROM commands WHERE obeyed_ms <= {now} - $1",
                   DB_ARGS(db_int(COMMAND_KEEP_MS)), err) &&
           spend_prune(db, err);
}

bool retention_forget(struct db *db, int64_t installation_id, int64_t repository_id,
                      struct error *err)
{
    /* A job of the installation as a whole has no repository, and may be the caller's own. */
    struct db_args owner = DB_ARGS(db_int(installation_id), db_int(repository_id));
    return db_exec(db, "DELETE FROM pulls WHERE" OF_OWNER, owner, err) &&
           db_exec(db, "DELETE FROM runs WHERE" OF_OWNER, owner, err) &&
           db_exec(db, "DELETE FROM jobs WHERE repository_id <> 0 AND" OF_OWNER, owner, err);
}

bool retention_holds(struct db *db, int64_t installation_id, int64_t repository_id, bool *out,
                     struct error *err)
{
    return db_exists(db,
                     "SELECT 1 FROM pulls WHERE" OF_REPOSITORY
                     " UNION ALL SELECT 1 FROM runs WHERE" OF_REPOSITORY
                     " UNION ALL SELECT 1 FROM jobs WHERE" OF_REPOSITORY " LIMIT 1",
                     DB_ARGS(db_int(installation_id), db_int(repository_id)), out, err);
}

bool retention_knows(struct db *db, int64_t repository_id, bool *out, struct error *err)
{
    return db_exists(db, "SELECT serial FROM runs WHERE repository_id = $1 LIMIT 1",
                     DB_ARGS(db_int(repository_id)), out, err);
}
