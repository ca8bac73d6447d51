/* db.h: a thin layer over SQLite and PostgreSQL.
 *
 * One SQL text serves both. Values are only ever bound, as $1, $2 and so on.
 * Use BIGINT for numbers and for flags (0 or 1), TEXT for text, and these
 * words where the dialects differ:
 *
 *   {id}           the type of a generated primary key that is never reused
 *   {bytes}        the type of a column of bytes
 *   {now}          the database's clock, in Unix milliseconds
 *   {for_update}   FOR UPDATE; nothing on SQLite, where a transaction is alone
 *   {skip_locked}  FOR UPDATE SKIP LOCKED; likewise
 *
 * Both know RETURNING, ON CONFLICT and partial indexes. PostgreSQL runs at READ
 * COMMITTED, so lock what a transaction reads in order to change it.
 *
 * A handle is one connection, which any thread may use: a statement or a
 * transaction has it to itself. A failure that may pass, such as a full disk or
 * a lost server, is ERR_UNAVAILABLE, and the next call connects again. */
#pragma once

#include "app/settings/settings.h"

/* The tables of one owner. */
struct db_schema {
    const char *name; /* with SQLite they live in DATA_DIR/NAME.db */

    /* Up to a NULL. Entry i, which may hold several statements, takes the schema
     * from version i to i + 1. Never change one that was released. */
    const char *const *migrations;

    /* If DB_READ can do with an older version than the latest: the oldest. */
    int64_t oldest_readable;
    /* NULL, or pragmas that a writer of the SQLite file runs before all others. */
    const char *sqlite_tuning;
};

enum db_mode {
    /* Creates and migrates. A SQLite file has one such handle at a time, in all
     * processes together; a second is ERR_REFUSED. */
    DB_WRITE,
    /* Changes nothing. ERR_NOT_FOUND if no writer has made the tables yet. */
    DB_READ,
};

struct db;

/* Reads DATABASE_URL and DATA_DIR. A database that a newer glovebox has
 * migrated is ERR_REFUSED, and is left as it is. */
MUST_USE bool db_open(const struct settings *settings, const struct db_schema *schema,
                      enum db_mode mode, struct db **out, struct error *err);
void db_free(struct db *db);
DEFINE_CLEANUP(db)

/* Brings another owner's tables up to date in an open database, so that one
 * transaction can cover both. */
MUST_USE bool db_migrate(struct db *db, const struct db_schema *schema, struct error *err);

bool db_is_postgres(const struct db *db);

/* Reads every page of a SQLite file. PostgreSQL is left to look after its own. */
MUST_USE bool db_verify(struct db *db, struct error *err);

/* Whether db_verify() or any statement has found the file damaged. */
bool db_is_damaged(struct db *db);

enum db_type { DB_TYPE_NULL, DB_TYPE_INT, DB_TYPE_TEXT, DB_TYPE_BYTES };

struct db_value {
    enum db_type type;
    int64_t number;
    struct span bytes;
    bool is_null; /* a NULL that has a type, which PostgreSQL cannot always infer */
};

/* Text is repaired to valid UTF-8 without NUL. A NULL string is SQL's NULL. */
struct db_value db_int(int64_t number);
struct db_value db_str(const char *s);
struct db_value db_text(struct span text);
struct db_value db_bytes(struct span bytes);

struct db_args {
    const struct db_value *values;
    size_t count;
};

/* db_exec(db, "DELETE FROM t WHERE a = $1 AND b = $2", DB_ARGS(db_int(1), db_str(b)), err) */
#define DB_ARGS(...)                                          \
    ((struct db_args){(const struct db_value[]){__VA_ARGS__}, \
                      ARRAY_LEN(((const struct db_value[]){__VA_ARGS__}))})
#define DB_NO_ARGS ((struct db_args){0})

/* A whole result, in memory, which holds no lock. */
struct db_rows;
void db_rows_free(struct db_rows *rows);
DEFINE_CLEANUP(db_rows)

/* Both run one statement. It is prepared once and kept, so `sql` must be one of
 * a fixed set of texts. To learn whether a row changed, ask for RETURNING. */
MUST_USE bool db_exec(struct db *db, const char *sql, struct db_args args, struct error *err);
MUST_USE bool db_query(struct db *db, const char *sql, struct db_args args, struct db_rows **out,
                       struct error *err);

/* Whether the query gives any row. */
MUST_USE bool db_exists(struct db *db, const char *sql, struct db_args args, bool *out,
                        struct error *err);

size_t db_rows_count(const struct db_rows *rows);

/* Moves to the next row, the first time to the first. False after the last. */
bool db_next(struct db_rows *rows);

/* A column of the current row, valid until the rows are freed. SQL's NULL gives
 * 0, NULL and the empty span. A boolean expression gives 0 or 1. */
int64_t db_column_int(const struct db_rows *rows, size_t column);
const char *db_column_str(const struct db_rows *rows, size_t column);
struct span db_column_span(const struct db_rows *rows, size_t column);

/* Commits what `body` does if it succeeds, and else rolls it back. Other threads
 * wait meanwhile, so keep the network out of it. Inside another transaction it
 * joins that one. After a failed statement, `body` must fail too. If the server
 * is lost during the commit, the call fails though the commit may have been made. */
MUST_USE bool db_transaction(struct db *db,
                             bool (*body)(struct db *db, void *context, struct error *err),
                             void *context, struct error *err);

/* Wakes the waiters of every worker: at once, or when this transaction commits. */
MUST_USE bool db_notify(struct db *db, struct error *err);

/* Sleeps until there may be new work. One thread at a time, and with SQLite one
 * waiter for the data folder. */
struct db_waiter;

MUST_USE bool db_waiter_open(const struct settings *settings, struct db_waiter **out,
                             struct error *err);
void db_waiter_free(struct db_waiter *waiter);
DEFINE_CLEANUP(db_waiter)

/* Returns once there has been a db_notify() since the last call, `other_fd` (or
 * -1) is readable, or the deadline has passed. It may return for no reason, and
 * does whenever it may have missed a wake-up. */
void db_waiter_wait(struct db_waiter *waiter, int other_fd, struct deadline by);
