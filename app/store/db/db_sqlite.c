/* db_sqlite.c: the backend for one host. Wake-ups go through a named pipe. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/store/db/db_backend.h"

#define BUSY_TIMEOUT_MS 10000

/* A writer that was just killed may take a moment to let go. */
#define LOCK_PATIENCE_MS (3 * SECOND_MS)
#define LOCK_PAUSE_MS 20

struct sqlite_connection {
    sqlite3 *handle;
    char *path;
    char *wake_path;
    int lock_fd;
    sqlite3_stmt **statements;
    size_t statement_count;
    bool damaged;
};

/* An operator can mend it, so no job is given up meanwhile. */
static bool fail_as_damaged(struct sqlite_connection *c, struct error *err)
{
    c->damaged = true;
    return error_set(err, ERR_UNAVAILABLE, "%s is damaged", c->path);
}

static bool fail(struct sqlite_connection *c, struct error *err)
{
    int code = sqlite3_errcode(c->handle);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return fail_as_damaged(c, err);
    bool passing = code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_BUSY ||
                   code == SQLITE_CANTOPEN || code == SQLITE_NOMEM || code == SQLITE_PROTOCOL;
    return error_set(err, passing ? ERR_UNAVAILABLE : ERR_SYSTEM, "%s: %s", c->path,
                     sqlite3_errmsg(c->handle));
}

static void sqlite_connection_free(struct sqlite_connection *c)
{
    if (c == NULL)
        return;
    for (size_t i = 0; i < c->statement_count; i++)
        sqlite3_finalize(c->statements[i]);
    sqlite3_close(c->handle);
    fd_close(&c->lock_fd);
    free(c->statements);
    free(c->wake_path);
    free(c->path);
    free(c);
}
DEFINE_CLEANUP(sqlite_connection)

static void sqlite_close(void *connection)
{
    sqlite_connection_free(connection);
}

static bool sqlite_script(void *connection, const char *sql, struct error *err)
{
    struct sqlite_connection *c = connection;
    return sqlite3_exec(c->handle, sql, NULL, NULL, NULL) == SQLITE_OK || fail(c, err);
}

/* Before 3.51.3, two connections that write and checkpoint can corrupt a file. */
static bool become_only_writer(struct sqlite_connection *c, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s.lock", c->path);
    c->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (c->lock_fd < 0)
        return error_errno(err, "cannot open %s", path);
    struct deadline by = deadline_in(LOCK_PATIENCE_MS);
    while (flock(c->lock_fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return error_errno(err, "cannot lock %s", path);
        if (deadline_passed(by))
            return error_set(err, ERR_REFUSED,
                             "another glovebox is using %s; to run several, set "
                             "GLOVEBOX_DATABASE_URL",
                             c->path);
        deadline_sleep(deadline_in(LOCK_PAUSE_MS));
    }
    return true;
}

static char *wake_path(const struct settings *settings)
{
    return xasprintf("%s/wake", settings_get(settings, "DATA_DIR"));
}

static bool sqlite_open(const struct settings *settings, const char *name, enum db_mode mode,
                        void **connection, struct error *err)
{
    AUTO(sqlite_connection) c = xcalloc(1, sizeof *c);
    c->lock_fd = -1;
    c->path = xasprintf("%s/%s.db", settings_get(settings, "DATA_DIR"), name);
    c->wake_path = wake_path(settings);
    if (mode == DB_WRITE && !become_only_writer(c, err))
        return false;
    if (mode == DB_READ && access(c->path, R_OK) < 0)
        return error_errno(err, "cannot read %s", c->path);

    int flags =
        mode == DB_WRITE ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    if (sqlite3_open_v2(c->path, &c->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return fail(c, err);
    sqlite3_busy_timeout(c->handle, BUSY_TIMEOUT_MS);
    if (!sqlite_script(c, "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY", err))
        return false;
    *connection = TAKE(c);
    return true;
}

static void sqlite_rollback(void *connection)
{
    struct sqlite_connection *c = connection;
    if (!sqlite3_get_autocommit(c->handle))
        sqlite3_exec(c->handle, "ROLLBACK", NULL, NULL, NULL);
}

/* A file is never lost, but a rollback that failed leaves its transaction open. */
static bool sqlite_revive(void *connection, struct error *err)
{
    struct sqlite_connection *c = connection;
    sqlite_rollback(c);
    return sqlite3_get_autocommit(c->handle) || fail(c, err);
}

static bool prepare(struct sqlite_connection *c, const char *sql, sqlite3_stmt **out,
                    struct error *err)
{
    for (size_t i = 0; i < c->statement_count; i++) {
        *out = c->statements[i];
        if (strcmp(sqlite3_sql(*out), sql) == 0)
            return true;
    }
    const char *rest = NULL;
    if (sqlite3_prepare_v3(c->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, out, &rest) != SQLITE_OK)
        return fail(c, err);
    if (*out == NULL || *rest != '\0') {
        sqlite3_finalize(*out);
        return error_set(err, ERR_INVALID, "not exactly one statement: %s", sql);
    }
    *ARRAY_PUSH(c->statements, c->statement_count) = *out;
    return true;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    struct span bytes = value->bytes;
    if (value->is_null)
        return sqlite3_bind_null(statement, index);
    if (value->type == DB_TYPE_INT)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->type == DB_TYPE_BYTES)
        return sqlite3_bind_blob64(statement, index, bytes.data, bytes.len, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, index, bytes.data, bytes.len, SQLITE_STATIC, SQLITE_UTF8);
}

/* To SQLite "$2" is a name, numbered by where it first appears. */
static bool bind(struct sqlite_connection *c, sqlite3_stmt *statement, struct db_args args,
                 struct error *err)
{
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        struct span name = span_of(sqlite3_bind_parameter_name(statement, i));
        uint64_t number = 0;
        if (!span_skip(&name, "$") || !span_to_number(name, args.count, &number) || number == 0)
            return error_set(err, ERR_INVALID, "a parameter has no value: %s",
                             sqlite3_sql(statement));
        if (bind_value(statement, i, &args.values[number - 1]) != SQLITE_OK)
            return fail(c, err);
    }
    return true;
}

static void add_row(sqlite3_stmt *statement, struct db_rows *rows)
{
    int columns = sqlite3_column_count(statement);
    for (int i = 0; i < columns; i++) {
        bool is_null = sqlite3_column_type(statement, i) == SQLITE_NULL;
        const char *data = sqlite3_column_blob(statement, i);
        size_t len = (size_t)sqlite3_column_bytes(statement, i);
        db_rows_add(rows, (size_t)columns, len == 0 && !is_null ? "" : data, len);
    }
}

static bool step(struct sqlite_connection *c, sqlite3_stmt *statement, struct db_rows *rows,
                 struct error *err)
{
    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        if (rows != NULL)
            add_row(statement, rows);
    }
    return result == SQLITE_DONE || fail(c, err);
}

static bool sqlite_run(void *connection, const char *sql, struct db_args args, struct db_rows *rows,
                       struct error *err)
{
    struct sqlite_connection *c = connection;
    sqlite3_stmt *statement = NULL;
    if (!prepare(c, sql, &statement, err))
        return false;
    bool succeeded = bind(c, statement, args, err) && step(c, statement, rows, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return succeeded;
}

static bool sqlite_verify(void *connection, struct error *err)
{
    struct sqlite_connection *c = connection;
    sqlite3_stmt *statement = NULL;
    if (!prepare(c, "PRAGMA quick_check(1)", &statement, err))
        return false;
    AUTO(db_rows) rows = db_rows_new();
    bool checked = step(c, statement, rows, err);
    sqlite3_reset(statement);
    if (!checked)
        return false;
    bool is_sound = db_next(rows) && span_is(db_column_span(rows, 0), "ok");
    return is_sound || fail_as_damaged(c, err);
}

static bool sqlite_is_damaged(void *connection)
{
    const struct sqlite_connection *c = connection;
    return c->damaged;
}

/* If this fails, nobody listens or wake-ups are already waiting. Opening the pipe
 * for reading too rules out SIGPIPE. */
static void sqlite_notify(void *connection)
{
    const struct sqlite_connection *c = connection;
    AUTO_FD fd = open(c->wake_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (fd >= 0 && write(fd, "", 1) < 0 && errno == EINTR)
        continue;
}

static bool sqlite_listener_open(const struct settings *settings, void **listener, int *fd,
                                 struct error *err)
{
    const char *data_dir = NULL;
    if (!settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO_FREE char *path = wake_path(settings);
    if (mkfifo(path, 0600) < 0 && errno != EEXIST)
        return error_errno(err, "cannot make %s", path);

    /* As a writer too, so that the pipe never reads as ended. */
    AUTO_FD pipe_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (pipe_fd < 0 || fstat(pipe_fd, &status) < 0)
        return error_errno(err, "cannot open %s", path);
    if (!S_ISFIFO(status.st_mode))
        return error_set(err, ERR_INVALID, "%s is not a named pipe: remove it", path);
    int *kept = xcalloc(1, sizeof *kept);
    *fd = *kept = TAKE_FD(pipe_fd);
    *listener = kept;
    return true;
}

static bool sqlite_listener_drain(void *listener)
{
    char wakeups[4 * KIB];
    while (read(*(int *)listener, wakeups, sizeof wakeups) > 0)
        continue;
    return true;
}

static void sqlite_listener_close(void *listener)
{
    fd_close(listener);
    free(listener);
}

const struct db_backend db_sqlite = {
    .dialect.id = "INTEGER PRIMARY KEY AUTOINCREMENT",
    .dialect.bytes = "BLOB",
    .dialect.now = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)",
    .dialect.for_update = "",
    .dialect.skip_locked = "",
    .begin = "BEGIN IMMEDIATE",
    .find_table = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = $1",
    /* FULL syncs each commit. secure_delete leaves no deleted code in the file. */
    .start_writing = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                     "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 33554432",
    .open = sqlite_open,
    .close = sqlite_close,
    .revive = sqlite_revive,
    .run = sqlite_run,
    .script = sqlite_script,
    .rollback = sqlite_rollback,
    .verify = sqlite_verify,
    .is_damaged = sqlite_is_damaged,
    .notify_committed = sqlite_notify,
    .listener_open = sqlite_listener_open,
    .listener_drain = sqlite_listener_drain,
    .listener_close = sqlite_listener_close,
};
