/* db.c: statements and transactions, the same on every backend. */
#include <stdlib.h>
#include <string.h>

#include "app/store/db/db_backend.h"
#include "base/text.h"
#include "base/thread.h"

#define SQL_MAX_BYTES (64 * KIB)

struct db {
    const struct db_backend *backend;
    void *connection;
    pthread_mutex_t lock; /* recursive: a transaction holds it around its statements */
    bool in_transaction;
    bool doomed; /* something in this transaction failed */
    bool notify_at_commit;
};

const struct db_backend *db_backend_for(const struct settings *settings)
{
    return !settings_is_set(settings, "DATABASE_URL") ? &db_sqlite : &db_postgres;
}

const struct db_backend *db_backend_of(const struct db *db)
{
    return db->backend;
}

bool db_is_postgres(const struct db *db)
{
    return db->backend == &db_postgres;
}

bool db_connect(const struct settings *settings, const char *name, enum db_mode mode,
                struct db **out, struct error *err)
{
    const struct db_backend *backend = db_backend_for(settings);
    void *connection = NULL;
    if (!backend->open(settings, name, mode, &connection, err))
        return false;
    *out = xcalloc(1, sizeof **out);
    **out = (struct db){
        .backend = backend,
        .connection = connection,
        .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
    };
    return true;
}

void db_free(struct db *db)
{
    if (db == NULL)
        return;
    db->backend->close(db->connection);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

bool db_verify(struct db *db, struct error *err)
{
    LOCKED(&db->lock);
    return db->backend->verify == NULL || db->backend->verify(db->connection, err);
}

bool db_is_damaged(struct db *db)
{
    LOCKED(&db->lock);
    return db->backend->is_damaged != NULL && db->backend->is_damaged(db->connection);
}

static const char *take_dialect_word(const struct db_dialect *dialect, struct span *sql)
{
    if (span_skip(sql, "{id}"))
        return dialect->id;
    if (span_skip(sql, "{bytes}"))
        return dialect->bytes;
    if (span_skip(sql, "{now}"))
        return dialect->now;
    if (span_skip(sql, "{for_update}"))
        return dialect->for_update;
    if (span_skip(sql, "{skip_locked}"))
        return dialect->skip_locked;
    return NULL;
}

static bool translate(const struct db *db, const char *sql, struct buf *out, struct error *err)
{
    for (const char *brace; (brace = strchr(sql, '{')) != NULL;) {
        buf_add(out, span_bytes(sql, (size_t)(brace - sql)));
        struct span rest = span_of(brace);
        const char *word = take_dialect_word(&db->backend->dialect, &rest);
        buf_add_str(out, word == NULL ? "{" : word);
        sql = word == NULL ? brace + 1 : rest.data;
    }
    buf_add_str(out, sql);
    return buf_check(out, "the statement", err);
}

/* PostgreSQL refuses text that is not UTF-8, so SQLite must never keep any. */
static struct db_value clean_value(struct db_value value, struct strlist *repaired)
{
    value.is_null = value.is_null || value.type == DB_TYPE_NULL;
    if (value.bytes.data == NULL)
        value.bytes = span_of("");
    if (value.type != DB_TYPE_TEXT ||
        (text_is_utf8(value.bytes) && !span_has_byte(value.bytes, '\0')))
        return value;
    AUTO_BUF text = BUF_INIT(value.bytes.len * 3);
    text_add_utf8(&text, value.bytes);
    strlist_add_span(repaired, buf_span(&text));
    return db_str(repaired->items[repaired->len - 1]);
}

/* SQLite may have rolled a failed transaction back already, and PostgreSQL may
 * have lost it with the connection. What followed would then run outside it. */
static bool get_ready(struct db *db, struct error *err)
{
    if (!db->in_transaction)
        return db->backend->revive(db->connection, err);
    if (db->doomed)
        return error_set(err, ERR_UNAVAILABLE, "the transaction has already failed");
    return true;
}

static bool note_result(struct db *db, bool succeeded)
{
    db->doomed = db->in_transaction && !succeeded;
    return succeeded;
}

static bool run(struct db *db, const char *sql, struct db_args args, struct db_rows *rows,
                struct error *err)
{
    AUTO_STRLIST repaired = {0};
    AUTO_FREE struct db_value *values = xcalloc(args.count + 1, sizeof *values);
    for (size_t i = 0; i < args.count; i++)
        values[i] = clean_value(args.values[i], &repaired);
    args.values = values;

    AUTO_BUF text = BUF_INIT(SQL_MAX_BYTES);
    LOCKED(&db->lock);
    return note_result(db, translate(db, sql, &text, err) && get_ready(db, err) &&
                               db->backend->run(db->connection, buf_str(&text), args, rows, err));
}

bool db_exec(struct db *db, const char *sql, struct db_args args, struct error *err)
{
    return run(db, sql, args, NULL, err);
}

bool db_query(struct db *db, const char *sql, struct db_args args, struct db_rows **out,
              struct error *err)
{
    AUTO(db_rows) rows = db_rows_new();
    if (!run(db, sql, args, rows, err))
        return false;
    *out = TAKE(rows);
    return true;
}

bool db_exists(struct db *db, const char *sql, struct db_args args, bool *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, sql, args, &rows, err))
        return false;
    *out = db_next(rows);
    return true;
}

bool db_script(struct db *db, const char *sql, struct error *err)
{
    AUTO_BUF text = BUF_INIT(SQL_MAX_BYTES);
    LOCKED(&db->lock);
    return note_result(db, translate(db, sql, &text, err) && get_ready(db, err) &&
                               db->backend->script(db->connection, buf_str(&text), err));
}

bool db_transaction(struct db *db, bool (*body)(struct db *db, void *context, struct error *err),
                    void *context, struct error *err)
{
    LOCKED(&db->lock);
    if (db->in_transaction)
        return note_result(db, get_ready(db, err) && body(db, context, err));
    if (!db_exec(db, db->backend->begin, DB_NO_ARGS, err))
        return false;

    db->in_transaction = true;
    bool committed = body(db, context, err) && db_exec(db, "COMMIT", DB_NO_ARGS, err);
    if (!committed)
        db->backend->rollback(db->connection);
    else if (db->notify_at_commit)
        db->backend->notify_committed(db->connection);
    db->in_transaction = db->doomed = db->notify_at_commit = false;
    return committed;
}

bool db_notify(struct db *db, struct error *err)
{
    if (db->backend->notify != NULL)
        return db_exec(db, db->backend->notify, DB_NO_ARGS, err);
    LOCKED(&db->lock);
    if (db->in_transaction)
        db->notify_at_commit = true;
    else
        db->backend->notify_committed(db->connection);
    return true;
}
