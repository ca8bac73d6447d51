/* inbox_reader.c: the workers' side of the inbox. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/store/inbox/inbox.h"
#include "app/store/inbox/inbox_schema.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/thread.h"
#include "webhooks/form.h"

/* While the queue never runs empty, progress is published this often. */
#define PROGRESS_STEP 100

#define PRUNE_INTERVAL_MS MINUTE_MS

#define COLUMNS "seq, delivery, event, is_form, is_repeat, body"
enum { SEQ, DELIVERY, EVENT, IS_FORM, IS_REPEAT, BODY };

static const char *const cursor_migrations[] = {
    "CREATE TABLE inbox_cursor (seq BIGINT NOT NULL); INSERT INTO inbox_cursor VALUES (0)",
    NULL,
};
static const struct db_schema cursor_schema = {.name = "inbox_cursor",
                                               .migrations = cursor_migrations};

struct inbox_reader {
    struct db *db;                 /* the worker's; not ours to free */
    _Atomic int64_t next_prune_ms; /* for PostgreSQL */

    /* The rest is for SQLite. `lock` is never held while taking that of `db`. */
    pthread_mutex_t lock;
    struct settings *settings;
    struct db *file; /* NULL until the web role has made it */
    int64_t published;
};

bool inbox_reader_open(const struct settings *settings, struct db *db, struct inbox_reader **out,
                       struct error *err)
{
    static const char *const needed[] = {"DATA_DIR", NULL};
    if (!db_migrate(db, db_is_postgres(db) ? &inbox_schema : &cursor_schema, err))
        return false;
    AUTO_JSON kept = settings_export(settings, needed);
    *out = xcalloc(1, sizeof **out);
    **out = (struct inbox_reader){
        .db = db,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .settings = settings_import(kept),
    };
    return true;
}

void inbox_reader_free(struct inbox_reader *reader)
{
    if (reader == NULL)
        return;
    db_free(reader->file);
    settings_free(reader->settings);
    free(reader);
}

/* Queries the inbox's tables, wherever they are. *rows stays NULL, or else is at
 * its first row. */
static bool query_first(struct inbox_reader *reader, const char *sql, struct db_args args,
                        struct db_rows **rows, struct error *err)
{
    struct db *db = reader->db;
    if (!db_is_postgres(db)) {
        LOCKED(&reader->lock);
        if (reader->file == NULL &&
            !db_open(reader->settings, &inbox_schema, DB_READ, &reader->file, err))
            return err->kind == ERR_NOT_FOUND;
        db = reader->file;
    }
    AUTO(db_rows) result = NULL;
    if (!db_query(db, sql, args, &result, err))
        return false;
    if (db_next(result))
        *rows = TAKE(result);
    return true;
}

/* PostgreSQL has none: there, a row is gone once it is handled. */
static bool read_cursor(struct db *db, int64_t *cursor, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    *cursor = 0;
    if (db_is_postgres(db))
        return true;
    if (!db_query(db, "SELECT seq FROM inbox_cursor", DB_NO_ARGS, &rows, err))
        return false;
    if (db_next(rows))
        *cursor = db_column_int(rows, 0);
    return true;
}

struct consumption {
    struct inbox_reader *reader;
    inbox_handler *handle;
    void *context;
    bool found;
    int64_t cursor;
};

/* A cursor would not do on PostgreSQL, where numbers commit out of order. */
static bool take_next(struct consumption *c, struct db_rows **rows, struct error *err)
{
    struct db *db = c->reader->db;
    if (db_is_postgres(db))
        return query_first(c->reader,
                           "DELETE FROM inbox WHERE seq ="
                           " (SELECT seq FROM inbox ORDER BY seq LIMIT 1 {skip_locked})"
                           " RETURNING " COLUMNS,
                           DB_NO_ARGS, rows, err);
    if (!read_cursor(db, &c->cursor, err) ||
        !query_first(c->reader, "SELECT " COLUMNS " FROM inbox WHERE seq > $1 ORDER BY seq LIMIT 1",
                     DB_ARGS(db_int(c->cursor)), rows, err))
        return false;
    if (*rows == NULL)
        return true;
    c->cursor = db_column_int(*rows, SEQ);
    return db_exec(db, "UPDATE inbox_cursor SET seq = $1", DB_ARGS(db_int(c->cursor)), err);
}

static bool consume(struct db *db, void *context, struct error *err)
{
    struct consumption *c = context;
    AUTO(db_rows) rows = NULL;
    if (!take_next(c, &rows, err))
        return false;
    c->found = rows != NULL;
    if (!c->found)
        return true;

    struct inbox_delivery delivery = {
        .id = db_column_str(rows, DELIVERY),
        .event = db_column_str(rows, EVENT),
        .repeat = db_column_int(rows, IS_REPEAT) != 0,
        .payload = db_column_span(rows, BODY),
    };
    AUTO_BUF decoded = BUF_INIT(delivery.payload.len);
    struct error fault = {0};
    if (db_column_int(rows, IS_FORM) != 0) {
        if (!form_field(delivery.payload, "payload", &decoded, &fault))
            delivery.fault = fault.message;
        delivery.payload = span_head(buf_span(&decoded), delivery.fault == NULL ? decoded.len : 0);
    }
    return c->handle(db, &delivery, c->context, err);
}

/* A failure only delays pruning, and the next call tries again. */
static void publish_progress(struct inbox_reader *reader, int64_t cursor, int64_t least_step)
{
    LOCKED(&reader->lock);
    if (cursor - reader->published < least_step)
        return;
    struct error err = {0};
    AUTO_FREE char *path = inbox_progress_path(reader->settings);
    AUTO_FREE char *text = xasprintf("%" PRId64, cursor);
    if (fs_write(path, span_of(text), 0600, &err))
        reader->published = cursor;
    else
        log_warn("handled deliveries cannot be pruned: %s", err.message);
}

/* On PostgreSQL the web role only adds. */
static bool prune_ids(struct inbox_reader *reader, struct error *err)
{
    if (!db_is_postgres(reader->db) || !deadline_passed((struct deadline){reader->next_prune_ms}))
        return true;
    bool more = false;
    bool pruned = inbox_prune_ids(reader->db, &more, err);
    reader->next_prune_ms = deadline_in(more ? 0 : PRUNE_INTERVAL_MS).at_ms;
    return pruned;
}

bool inbox_consume(struct inbox_reader *reader, inbox_handler *handle, void *context, bool *found,
                   struct error *err)
{
    struct consumption c = {.reader = reader, .handle = handle, .context = context};
    if (!prune_ids(reader, err) || !db_transaction(reader->db, consume, &c, err))
        return false;
    publish_progress(reader, c.cursor, c.found ? PROGRESS_STEP : 1);
    *found = c.found;
    return true;
}

bool inbox_has(struct inbox_reader *reader, const char *id, bool *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!query_first(reader, "SELECT 1 FROM inbox_ids WHERE delivery = $1", DB_ARGS(db_str(id)),
                     &rows, err))
        return false;
    *out = rows != NULL;
    return true;
}

bool inbox_count(struct inbox_reader *reader, int64_t *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    int64_t cursor = 0;
    if (!read_cursor(reader->db, &cursor, err) ||
        !query_first(reader, "SELECT count(*) FROM inbox WHERE seq > $1", DB_ARGS(db_int(cursor)),
                     &rows, err))
        return false;
    *out = rows == NULL ? 0 : db_column_int(rows, 0);
    return true;
}
