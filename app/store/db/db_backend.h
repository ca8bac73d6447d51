/* db_backend.h: what db.c needs from a database. It holds the handle's lock
 * around each call, and has already put the dialect's words into the SQL. */
#pragma once

#include "app/store/db/db.h"

struct db_dialect {
    const char *id;
    const char *bytes;
    const char *now;
    const char *for_update;
    const char *skip_locked;
};

struct db_backend {
    struct db_dialect dialect;
    const char *begin;
    const char *find_table;    /* gives a row if the table named $1 exists */
    const char *lock_schema;   /* keeps other migrations out of a transaction; may be NULL */
    const char *start_writing; /* runs once the version is known to be ours; may be NULL */

    bool (*open)(const struct settings *settings, const char *name, enum db_mode mode,
                 void **connection, struct error *err);
    void (*close)(void *connection);

    /* Called between transactions: connects again if the connection was lost. */
    bool (*revive)(void *connection, struct error *err);

    /* Appends the result to `rows`, which may be NULL. */
    bool (*run)(void *connection, const char *sql, struct db_args args, struct db_rows *rows,
                struct error *err);

    /* Several statements, without parameters or a time limit. */
    bool (*script)(void *connection, const char *sql, struct error *err);

    /* Ends the transaction, if one is still open. */
    void (*rollback)(void *connection);

    /* Both may be NULL. */
    bool (*verify)(void *connection, struct error *err);
    bool (*is_damaged)(void *connection);

    /* A backend wakes waiters from inside the transaction or after it. */
    const char *notify;
    void (*notify_committed)(void *connection);

    /* A listener's descriptor becomes readable at a wake-up. `listener_drain` takes
     * the wake-ups in, and fails if the listener must be opened again. */
    bool (*listener_open)(const struct settings *settings, void **listener, int *fd,
                          struct error *err);
    bool (*listener_drain)(void *listener);
    void (*listener_close)(void *listener);
};

extern const struct db_backend db_sqlite;
extern const struct db_backend db_postgres;

const struct db_backend *db_backend_for(const struct settings *settings);

NONNULL_RESULT struct db_rows *db_rows_new(void);

/* Copies the next cell of a result that has `columns` columns. NULL is SQL's NULL. */
void db_rows_add(struct db_rows *rows, size_t columns, const char *data, size_t len);

/* For db_schema.c. */
const struct db_backend *db_backend_of(const struct db *db);
MUST_USE bool db_connect(const struct settings *settings, const char *name, enum db_mode mode,
                         struct db **out, struct error *err);
MUST_USE bool db_script(struct db *db, const char *sql, struct error *err);
