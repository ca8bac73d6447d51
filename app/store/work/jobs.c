#include "app/store/work/jobs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/crypto.h"

/* GitHub ends every request after this long. */
#define WRITE_IN_FLIGHT_MS (10 * SECOND_MS)

#define STOP_JOBS                                          \
    "UPDATE jobs SET stop = $2, queue = $3, attempts = 1," \
    " ready_ms = CASE WHEN lease IS NULL THEN 0 ELSE ready_ms END WHERE stop = 0 AND "

void job_release(struct job *job)
{
    free(job->delivery);
    free(job->run_id);
    free(job->event);
    buf_release(&job->payload);
    *job = (struct job){0};
}

static char *party_of(const struct job_spec *spec)
{
    return spec->author != NULL ? xasprintf("@%s", spec->author)
                                : xasprintf("%" PRId64, spec->repository_id);
}

/* Start-time fair queueing: a job's turn is the one now being served, or the one
 * after its party's last, whichever is later. Working that out here leaves
 * the claim a walk from the start of one index, however long the queue. */
static bool next_turn(struct db *db, const struct job_spec *spec, const char *party, int64_t *out,
                      struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT COALESCE("
                  "  (SELECT MAX(turn) FROM jobs WHERE queue = $1 AND priority = $2"
                  "   AND lease IS NOT NULL),"
                  "  (SELECT turn FROM jobs WHERE queue = $1 AND priority = $2"
                  "   AND ready_ms <= {now} ORDER BY turn LIMIT 1),"
                  "  (SELECT turn FROM jobs WHERE queue = $1 AND priority = $2"
                  "   ORDER BY turn LIMIT 1)),"
                  " (SELECT turn + 1 FROM jobs WHERE party = $3 AND queue = $1"
                  "  AND priority = $2 ORDER BY turn DESC LIMIT 1)",
                  DB_ARGS(db_int(spec->queue), db_int(spec->yields), db_str(party)), &rows, err))
        return false;
    *out = db_next(rows) ? MAX_OF(db_column_int(rows, 0), db_column_int(rows, 1)) : 0;
    return true;
}

/* PostgreSQL can commit ids out of order. A job would then turn up ahead of one
 * of its lane that is already running, and run beside it. Lanes share a few
 * locks, because a transaction can hold only so many. */
static bool lock_lane(struct db *db, const char *lane, struct error *err)
{
    return !db_is_postgres(db) ||
           db_exec(db, "SELECT pg_advisory_xact_lock(hashtext('glovebox lane'), hashtext($1) & 63)",
                   DB_ARGS(db_str(lane)), err);
}

bool jobs_add(struct db *db, const struct job_spec *spec, struct error *err)
{
    int64_t turn = 0;
    AUTO_FREE char *party = party_of(spec);
    return lock_lane(db, spec->lane, err) && next_turn(db, spec, party, &turn, err) &&
           db_exec(db,
                   "INSERT INTO jobs (queue, priority, turn, lane, installation_id, repository_id,"
                   " delivery, redelivered, run_id, event, payload, created_ms, ready_ms,"
                   " party, alone)"
                   " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, {now}, {now} + $12,"
                   " $13, $14)",
                   DB_ARGS(db_int(spec->queue), db_int(spec->yields), db_int(turn),
                           db_str(spec->lane), db_int(spec->installation_id),
                           db_int(spec->repository_id), db_str(spec->delivery),
                           db_int(spec->redelivered), db_str(spec->run_id), db_str(spec->event),
                           db_bytes(spec->payload), db_int(spec->delay_ms), db_str(party),
                           db_int(spec->alone)),
                   err) &&
           db_notify(db, err);
}

static char *copy_column(const struct db_rows *rows, size_t column)
{
    const char *text = db_column_str(rows, column);
    return text ? xstrdup(text) : NULL;
}

struct job_claim {
    struct db_args args;
    struct db_rows **rows;
};

/* The head of the lane is asked for in the one form that keeps PostgreSQL on the
 * lane's index: NOT EXISTS or MIN(id) may scan the table. And after a burst, while
 * its statistics still show a short queue, it would rather sort every job. */
static bool claim_row(struct db *db, void *context, struct error *err)
{
    const struct job_claim *claim = context;
    if (db_is_postgres(db) && !db_exec(db, "SET LOCAL enable_sort = off", DB_NO_ARGS, err))
        return false;
    return db_query(db,
                    "UPDATE jobs SET lease = $2, ready_ms = {now} + $3, attempts = attempts + 1"
                    " WHERE id = (SELECT j.id FROM jobs j WHERE j.queue = $1"
                    "  AND j.ready_ms <= {now} AND j.id <= (SELECT k.id FROM jobs k"
                    "   WHERE k.lane >= j.lane ORDER BY k.lane, k.id LIMIT 1)"
                    "  AND (j.queue = 0 OR j.alone = 0 OR NOT EXISTS (SELECT 1 FROM jobs r"
                    "   WHERE r.queue = j.queue AND r.lease IS NOT NULL AND r.party = j.party"
                    "   AND r.ready_ms > {now}))"
                    "  ORDER BY j.priority, j.turn, j.id LIMIT 1 {skip_locked})"
                    " RETURNING id, attempts, delivery, redelivered, run_id, event, payload,"
                    "  {now} - created_ms",
                    claim->args, claim->rows, err);
}

bool jobs_claim(struct db *db, enum job_queue queue, int64_t lease_ms, struct job *out,
                struct error *err)
{
    *out = (struct job){.queue = queue};
    crypto_random_id(out->lease, sizeof out->lease);
    AUTO(db_rows) rows = NULL;
    struct job_claim claim = {DB_ARGS(db_int(queue), db_str(out->lease), db_int(lease_ms)), &rows};
    if (!db_transaction(db, claim_row, &claim, err))
        return false;
    if (!db_next(rows))
        return true;
    out->id = db_column_int(rows, 0);
    out->attempts = db_column_int(rows, 1);
    out->delivery = copy_column(rows, 2);
    out->redelivered = db_column_int(rows, 3);
    out->run_id = copy_column(rows, 4);
    out->event = copy_column(rows, 5);
    out->age_ms = db_column_int(rows, 7);
    struct span payload = db_column_span(rows, 6);
    out->payload = BUF_INIT(payload.len);
    buf_add(&out->payload, payload);
    return true;
}

/* Runs a statement that yields the job's `stop` only while the lease is ours. */
static bool as_holder(struct db *db, const char *sql, struct db_args args, enum job_stop *stop,
                      struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, sql, args, &rows, err))
        return false;
    if (!db_next(rows))
        return error_set(err, ERR_CLOSED, "this worker no longer holds the job");
    if (stop)
        *stop = (enum job_stop)db_column_int(rows, 0);
    return true;
}

bool jobs_check(struct db *db, const struct job *job, enum job_stop *stop, struct error *err)
{
    return as_holder(db, "SELECT stop FROM jobs WHERE id = $1 AND lease = $2",
                     DB_ARGS(db_int(job->id), db_str(job->lease)), stop, err);
}

bool jobs_hold(struct db *db, const struct job *job, int64_t lease_ms, enum job_stop *stop,
               struct error *err)
{
    return as_holder(
        db, "UPDATE jobs SET ready_ms = {now} + $3 WHERE id = $1 AND lease = $2 RETURNING stop",
        DB_ARGS(db_int(job->id), db_str(job->lease), db_int(lease_ms)), stop, err);
}

bool jobs_turn_quick(struct db *db, const struct job *job, struct error *err)
{
    return as_holder(
        db, "UPDATE jobs SET queue = $3, attempts = 1 WHERE id = $1 AND lease = $2 RETURNING stop",
        DB_ARGS(db_int(job->id), db_str(job->lease), db_int(JOB_QUICK)), NULL, err);
}

/* One that has just been asked to stop stays in the quick queue. */
bool jobs_line_up(struct db *db, const struct job *job, const struct job_spec *spec,
                  struct error *err)
{
    AUTO_FREE char *party = party_of(spec);
    int64_t turn = 0;
    if (!next_turn(db, spec, party, &turn, err))
        return false;
    if (!db_exec(db,
                 "UPDATE jobs SET queue = $3, priority = $4, turn = $5, party = $6, alone = $7"
                 " WHERE id = $1 AND lease = $2 AND stop = 0",
                 DB_ARGS(db_int(job->id), db_str(job->lease), db_int(spec->queue),
                         db_int(spec->yields), db_int(turn), db_str(party), db_int(spec->alone)),
                 err))
        return false;
    return as_holder(db,
                     "UPDATE jobs SET lease = NULL, attempts = 0,"
                     " ready_ms = CASE WHEN stop = 0 THEN {now} + $3 ELSE 0 END"
                     " WHERE id = $1 AND lease = $2 RETURNING stop",
                     DB_ARGS(db_int(job->id), db_str(job->lease), db_int(spec->delay_ms)), NULL,
                     err);
}

bool jobs_postpone(struct db *db, const struct job *job, int64_t delay_ms, bool counts,
                   struct error *err)
{
    return as_holder(
        db,
        "UPDATE jobs SET lease = NULL, ready_ms = {now} + $3, attempts = attempts - $4"
        " WHERE id = $1 AND lease = $2 RETURNING stop",
        DB_ARGS(db_int(job->id), db_str(job->lease), db_int(delay_ms), db_int(!counts)), NULL, err);
}

bool jobs_finish(struct db *db, const struct job *job, struct error *err)
{
    return as_holder(db, "DELETE FROM jobs WHERE id = $1 AND lease = $2 RETURNING stop",
                     DB_ARGS(db_int(job->id), db_str(job->lease)), NULL, err);
}

bool jobs_stop(struct db *db, const char *lane, enum job_stop why, struct error *err)
{
    struct db_args args = DB_ARGS(db_str(lane), db_int(why), db_int(JOB_QUICK));
    return db_exec(db, STOP_JOBS "lane = $1", args, err) && db_notify(db, err);
}

bool jobs_cancel_all(struct db *db, int64_t repository_id, struct error *err)
{
    struct db_args args = DB_ARGS(db_int(repository_id), db_int(JOB_CANCELLED), db_int(JOB_QUICK));
    return db_exec(db, STOP_JOBS "repository_id = $1 AND run_id IS NOT NULL", args, err) &&
           db_notify(db, err);
}

bool jobs_is_review_waiting(struct db *db, int64_t for_ms, bool *out, struct error *err)
{
    return db_exists(db,
                     "SELECT id FROM jobs WHERE queue = $1 AND run_id IS NOT NULL"
                     " AND ready_ms <= {now} - $2 LIMIT 1",
                     DB_ARGS(db_int(JOB_REVIEW), db_int(for_ms)), out, err);
}

bool jobs_is_wanted(struct db *db, const char *lane, const char *run_id, bool *out,
                    struct error *err)
{
    return db_exists(db, "SELECT id FROM jobs WHERE lane = $1 AND run_id = $2 AND stop = 0",
                     DB_ARGS(db_str(lane), db_str(run_id)), out, err);
}

bool jobs_suspend(struct db *db, int64_t installation_id, int64_t delay_ms, struct error *err)
{
    return db_exec(
               db,
               "UPDATE runs SET state = 'queued' WHERE installation_id = $1 AND finished_ms = 0",
               DB_ARGS(db_int(installation_id)), err) &&
           db_exec(db,
                   "UPDATE jobs SET lease = NULL, ready_ms = {now} + $2"
                   " WHERE installation_id = $1 AND run_id IS NOT NULL",
                   DB_ARGS(db_int(installation_id), db_int(delay_ms)), err);
}

bool jobs_unsuspend(struct db *db, int64_t installation_id, struct error *err)
{
    return db_exec(db, "UPDATE jobs SET ready_ms = 0 WHERE installation_id = $1 AND lease IS NULL",
                   DB_ARGS(db_int(installation_id)), err);
}

bool jobs_transfer(struct db *db, int64_t repository_id, int64_t from, int64_t to,
                   struct error *err)
{
    struct db_args args = DB_ARGS(db_int(repository_id), db_int(from), db_int(to));
    return db_exec(db,
                   "UPDATE runs SET installation_id = $3"
                   " WHERE repository_id = $1 AND installation_id = $2 AND finished_ms = 0",
                   args, err) &&
           db_exec(db,
                   "UPDATE jobs SET installation_id = $3"
                   " WHERE repository_id = $1 AND installation_id = $2 AND run_id IS NOT NULL",
                   args, err);
}

bool jobs_expire_leases(struct db *db, struct error *err)
{
    return db_exec(db,
                   "UPDATE jobs SET lease = NULL, ready_ms ="
                   " CASE WHEN queue = $1 AND run_id IS NOT NULL THEN {now} + $2 ELSE 0 END"
                   " WHERE lease IS NOT NULL",
                   DB_ARGS(db_int(JOB_QUICK), db_int(WRITE_IN_FLIGHT_MS)), err);
}
