/* inbox.c: the web role's side of the inbox. */
#include "app/store/inbox/inbox.h"

#include <stdlib.h>

#include "app/store/inbox/inbox_schema.h"
#include "base/fs.h"

/* GitHub redelivers for three days, and GitHub Enterprise Server for seven. */
#define ID_KEPT_MS (7 * 24 * HOUR_MS)

/* Deliveries wait while the inbox is pruned, so each round is short. */
#define PRUNE_ROWS 200

#define PROBE_BYTES (64 * KIB)

static const char *const migrations[] = {
    "CREATE TABLE inbox (seq {id}, delivery TEXT NOT NULL, event TEXT NOT NULL,"
    "  is_form BIGINT NOT NULL, is_repeat BIGINT NOT NULL, received_ms BIGINT NOT NULL,"
    "  body {bytes} NOT NULL);"
    "CREATE TABLE inbox_ids (delivery TEXT PRIMARY KEY, received_ms BIGINT NOT NULL);"
    "CREATE INDEX inbox_ids_by_age ON inbox_ids (received_ms)",
    NULL,
};

const struct db_schema inbox_schema = {
    .name = "inbox",
    .migrations = migrations,
    /* Each page costs system calls, and a usual body fills two of these. The cache holds one
     * busy commit: pages that spill from it are written twice and read back. */
    .sqlite_tuning = "PRAGMA page_size = 16384; PRAGMA cache_size = -1024",
};

struct inbox {
    struct db *db;
    char *progress_path;
};

char *inbox_progress_path(const struct settings *settings)
{
    return xasprintf("%s/inbox.handled", settings_get(settings, "DATA_DIR"));
}

/* Inserts a row and deletes it, so no worker ever sees it. */
static bool write_and_erase(struct db *db, const char *insert, struct db_value value,
                            struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, insert, DB_ARGS(value), &rows, err))
        return false;
    return !db_next(rows) || db_exec(db, "DELETE FROM inbox WHERE seq = $1",
                                     DB_ARGS(db_int(db_column_int(rows, 0))), err);
}

/* If the inbox's file is deleted or restored, its numbers must not start again
 * behind the worker's cursor. So they jump to the time in microseconds. */
static bool skip_used_numbers(struct db *db, void *context, struct error *err)
{
    (void)context;
    return write_and_erase(db,
                           "INSERT INTO inbox VALUES ($1, '', '', 0, 0, 0, '')"
                           " ON CONFLICT DO NOTHING RETURNING seq",
                           db_int(clock_unix_ms() * 1000), err);
}

bool inbox_open(const struct settings *settings, struct inbox **out, struct error *err)
{
    AUTO(inbox) inbox = xcalloc(1, sizeof *inbox);
    inbox->progress_path = inbox_progress_path(settings);
    if (!db_open(settings, &inbox_schema, DB_WRITE, &inbox->db, err))
        return false;
    if (!db_is_postgres(inbox->db) && !db_transaction(inbox->db, skip_used_numbers, NULL, err))
        return error_wrap(err, "GLOVEBOX_DATA_DIR");
    *out = TAKE(inbox);
    return true;
}

void inbox_free(struct inbox *inbox)
{
    if (inbox == NULL)
        return;
    db_free(inbox->db);
    free(inbox->progress_path);
    free(inbox);
}

#define ADD_ID \
    "INSERT INTO inbox_ids (delivery, received_ms) VALUES ($1, $2) ON CONFLICT DO NOTHING"

/* *added has a row if the id is new. For RETURNING, SQLite makes a table each time,
 * which takes four times as long as the insert. */
static bool add_id(struct db *db, struct db_args args, struct db_rows **added, struct error *err)
{
    if (db_is_postgres(db))
        return db_query(db, ADD_ID " RETURNING 1", args, added, err);
    return db_exec(db, ADD_ID, args, err) &&
           db_query(db, "SELECT 1 WHERE changes() > 0", DB_NO_ARGS, added, err);
}

static bool add_entry(struct db *db, struct inbox_entry *entry, struct error *err)
{
    AUTO(db_rows) added = NULL;
    struct db_value now = db_int(clock_unix_ms());
    if (!add_id(db, DB_ARGS(db_str(entry->id), now), &added, err))
        return false;
    entry->repeat = !db_next(added);
    return db_exec(db,
                   "INSERT INTO inbox (delivery, event, is_form, is_repeat, received_ms, body)"
                   " VALUES ($1, $2, $3, $4, $5, $6)",
                   DB_ARGS(db_str(entry->id), db_str(entry->event), db_int(entry->is_form),
                           db_int(entry->repeat), now, db_bytes(entry->body)),
                   err);
}

struct inbox_batch {
    struct inbox_entry *entries;
    size_t count;
};

static bool add_batch(struct db *db, void *context, struct error *err)
{
    const struct inbox_batch *batch = context;
    for (size_t i = 0; i < batch->count; i++) {
        if (!add_entry(db, &batch->entries[i], err))
            return false;
    }
    return db_notify(db, err);
}

bool inbox_add(struct inbox *inbox, struct inbox_entry *entries, size_t count, struct error *err)
{
    return db_transaction(inbox->db, add_batch, &(struct inbox_batch){entries, count}, err);
}

#define PROBE_INSERT                                                             \
    "INSERT INTO inbox (delivery, event, is_form, is_repeat, received_ms, body)" \
    " VALUES ('', '', 0, 0, 0, $1)"

/* On PostgreSQL the web role may have no right to delete, so the row is rolled back. */
static bool probe(struct db *db, void *context, struct error *err)
{
    (void)context;
    AUTO_FREE char *zeros = xcalloc(PROBE_BYTES, 1);
    struct db_value body = db_bytes(span_bytes(zeros, PROBE_BYTES));
    if (!db_is_postgres(db))
        return write_and_erase(db, PROBE_INSERT " RETURNING seq", body, err);
    return db_exec(db, "SAVEPOINT probe", DB_NO_ARGS, err) &&
           db_exec(db, PROBE_INSERT, DB_ARGS(body), err) &&
           db_exec(db, "ROLLBACK TO probe", DB_NO_ARGS, err);
}

bool inbox_probe(struct inbox *inbox, struct error *err)
{
    return db_transaction(inbox->db, probe, NULL, err);
}

/* 0, which prunes nothing, until the worker has said otherwise. */
static int64_t read_progress(const struct inbox *inbox)
{
    struct error ignored = {0};
    AUTO_BUF text = BUF_INIT(32);
    uint64_t seq = 0;
    if (!fs_read(inbox->progress_path, &text, &ignored) ||
        !span_to_number(buf_span(&text), INT64_MAX, &seq))
        return 0;
    return (int64_t)seq;
}

static bool delete_some(struct db *db, const char *sql, int64_t up_to, bool *more,
                        struct error *err)
{
    AUTO(db_rows) deleted = NULL;
    if (!db_query(db, sql, DB_ARGS(db_int(up_to), db_int(PRUNE_ROWS)), &deleted, err))
        return false;
    *more = *more || db_rows_count(deleted) == PRUNE_ROWS;
    return true;
}

bool inbox_prune_ids(struct db *db, bool *more, struct error *err)
{
    return delete_some(db,
                       "DELETE FROM inbox_ids WHERE delivery IN (SELECT delivery FROM inbox_ids"
                       " WHERE received_ms <= $1 LIMIT $2 {skip_locked}) RETURNING 1",
                       clock_unix_ms() - ID_KEPT_MS, more, err);
}

bool inbox_prune(struct inbox *inbox, bool *more, struct error *err)
{
    *more = false;
    /* There the workers prune. This still shows whether the server is away. */
    if (db_is_postgres(inbox->db))
        return db_exec(inbox->db, "SELECT 1", DB_NO_ARGS, err);
    return delete_some(inbox->db,
                       "DELETE FROM inbox WHERE seq IN"
                       " (SELECT seq FROM inbox WHERE seq <= $1 ORDER BY seq LIMIT $2) RETURNING 1",
                       read_progress(inbox), more, err) &&
           inbox_prune_ids(inbox->db, more, err);
}
