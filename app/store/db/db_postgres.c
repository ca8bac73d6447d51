/* db_postgres.c: the backend for a fleet. libpq's blocking calls would wait for
 * ever on a frozen server, so statements are sent and awaited with a deadline. */
#include <endian.h>
#include <libpq-fe.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/store/db/db_backend.h"
#include "base/io.h"

#define STATEMENT_TIMEOUT_MS (30 * SECOND_MS)
#define MAX_PARAMETERS 64

enum { OID_UNKNOWN = 0, OID_BOOL = 16, OID_BYTEA = 17, OID_INT8 = 20, OID_TEXT = 25 };

struct postgres_connection {
    PGconn *handle; /* NULL once it is lost */
    char *url;
    enum db_mode mode;
    struct strlist prepared; /* parameter types and SQL; the index names the statement */
};

static void result_cleanup(PGresult **result)
{
    PQclear(*result);
}
#define AUTO_RESULT __attribute__((cleanup(result_cleanup))) PGresult *

static void disconnect(struct postgres_connection *c)
{
    PQfinish(TAKE(c->handle));
    strlist_release(&c->prepared);
}

static void postgres_connection_free(struct postgres_connection *c)
{
    if (c == NULL)
        return;
    disconnect(c);
    secret_free(c->url);
    free(c);
}
DEFINE_CLEANUP(postgres_connection)

static void postgres_close(void *connection)
{
    postgres_connection_free(connection);
}

static bool lost(struct postgres_connection *c, struct error *err)
{
    struct span message = span_of(PQerrorMessage(c->handle));
    struct span first_line = span_of("the server does not answer");
    span_take_line(&message, &first_line);
    error_set(err, ERR_UNAVAILABLE, "PostgreSQL: %.*s", SPAN_ARG(first_line));
    disconnect(c);
    return false;
}

/* The classes of SQLSTATE for a lost connection, a deadlock, a lack of resources
 * and a shutdown; and a primary that has become a standby. */
static bool is_passing(struct span state)
{
    return span_starts(state, "08") || span_starts(state, "40") || span_starts(state, "53") ||
           span_starts(state, "57") || span_starts(state, "58") || span_starts(state, "25");
}

static bool check_result(struct postgres_connection *c, const PGresult *result, struct error *err)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state == NULL)
        return lost(c, err);

    /* Not the details, which quote the row. */
    error_set(err, is_passing(span_of(state)) ? ERR_UNAVAILABLE : ERR_SYSTEM, "PostgreSQL: %s",
              PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    if (err->kind == ERR_UNAVAILABLE)
        disconnect(c);
    return false;
}

/* Sends what is queued, and reads until PQgetResult() will not block. */
static bool pump(struct postgres_connection *c, struct deadline by, struct error *err)
{
    for (;;) {
        int unsent = PQflush(c->handle);
        if (unsent == 0 && !PQisBusy(c->handle))
            return true;
        short events = unsent > 0 ? POLLIN | POLLOUT : POLLIN;
        if (unsent < 0 || !io_wait(PQsocket(c->handle), events, by, err) ||
            !PQconsumeInput(c->handle))
            return lost(c, err);
    }
}

/* `sent` is what a PQsend call returned. *last is the caller's to clear. */
static bool await(struct postgres_connection *c, int sent, struct deadline by, PGresult **last,
                  struct error *err)
{
    if (!sent)
        return lost(c, err);
    while (pump(c, by, err)) {
        PGresult *next = PQgetResult(c->handle);
        if (next == NULL)
            return check_result(c, *last, err);
        PQclear(*last);
        *last = next;
    }
    return false;
}

static bool run_simple(struct postgres_connection *c, const char *sql, struct deadline by,
                       struct error *err)
{
    AUTO_RESULT result = NULL;
    return await(c, PQsendQuery(c->handle, sql), by, &result, err);
}

static bool postgres_script(void *connection, const char *sql, struct error *err)
{
    return run_simple(connection, sql, DEADLINE_NEVER, err);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

/* A commit must be on disk whatever the server's default, and a frozen client
 * must not keep its locks. */
static const char writer_session[] =
    "SET default_transaction_isolation = 'read committed';"
    "SET idle_in_transaction_session_timeout = '60s'; SET bytea_output = hex;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";
static const char reader_session[] = "SET default_transaction_read_only = on";

static bool connect_to_server(struct postgres_connection *c, struct error *err)
{
    /* The URL overrides what comes before it. */
    static const char *const keys[] = {
        "connect_timeout",           "keepalives_idle", "keepalives_interval", "tcp_user_timeout",
        "fallback_application_name", "dbname",          "client_encoding",     NULL,
    };
    const char *const values[] = {"10", "30", "10", "60000", "glovebox", c->url, "UTF8", NULL};
    c->handle = PQconnectdbParams(keys, values, 1);
    if (PQstatus(c->handle) != CONNECTION_OK || PQsetnonblocking(c->handle, 1) != 0)
        return lost(c, err);
    PQsetNoticeProcessor(c->handle, ignore_notice, NULL);
    if (run_simple(c, c->mode == DB_WRITE ? writer_session : reader_session,
                   deadline_in(STATEMENT_TIMEOUT_MS), err))
        return true;
    disconnect(c);
    return false;
}

/* libpq's own complaints would quote the password. So would its error for a
 * host name that begins in the middle of one, after a stray "@" or before a "/". */
static bool check_url(const char *url, struct error *err)
{
    struct span rest = span_of(url);
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool valid =
        options != NULL && (span_skip(&rest, "postgres://") || span_skip(&rest, "postgresql://"));
    PQconninfoFree(options);
    if (!valid)
        return error_set(err, ERR_INVALID, "expected postgresql://USER:PASSWORD@HOST/DATABASE");
    const char *at = strrchr(rest.data, '@');
    if (at != NULL && at != strpbrk(rest.data, "@/"))
        return error_set(err, ERR_INVALID, "write @ as %%40 and / as %%2F in a name or password");
    return true;
}

/* Any other would fail only later, on the first report with an emoji in it.
 * SQL_ASCII keeps bytes as they are. */
static bool check_encoding(const struct postgres_connection *c, struct error *err)
{
    struct span encoding = span_of(PQparameterStatus(c->handle, "server_encoding"));
    if (span_is(encoding, "UTF8") || span_is(encoding, "SQL_ASCII"))
        return true;
    return error_set(err, ERR_INVALID, "the database is in %.*s: create it with ENCODING 'UTF8'",
                     SPAN_ARG(encoding));
}

static bool postgres_open(const struct settings *settings, const char *name, enum db_mode mode,
                          void **connection, struct error *err)
{
    (void)name;
    AUTO(postgres_connection) c = xcalloc(1, sizeof *c);
    c->url = xstrdup(settings_get(settings, "DATABASE_URL"));
    c->mode = mode;
    if (!check_url(c->url, err) || !connect_to_server(c, err) || !check_encoding(c, err))
        return false;
    *connection = TAKE(c);
    return true;
}

/* Takes in what has arrived unasked, such as the farewell of a server that stops. */
static bool is_alive(struct postgres_connection *c)
{
    struct pollfd p = {.fd = PQsocket(c->handle), .events = POLLIN};
    while (PQstatus(c->handle) == CONNECTION_OK && poll(&p, 1, 0) > 0) {
        if (!PQconsumeInput(c->handle))
            return false;
    }
    return PQstatus(c->handle) == CONNECTION_OK;
}

static bool postgres_revive(void *connection, struct error *err)
{
    struct postgres_connection *c = connection;
    if (is_alive(c))
        return true;
    disconnect(c);
    return connect_to_server(c, err);
}

static void postgres_rollback(void *connection)
{
    struct postgres_connection *c = connection;
    struct error ignored = {0};
    if (c->handle != NULL &&
        !run_simple(c, "ROLLBACK", deadline_in(STATEMENT_TIMEOUT_MS), &ignored))
        disconnect(c);
}

/* All in binary form, which needs no escaping and no final NUL. */
struct parameters {
    int count;
    Oid types[MAX_PARAMETERS];
    const char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    uint64_t numbers[MAX_PARAMETERS];
};

static bool encode(struct db_args args, struct parameters *p, struct error *err)
{
    static const Oid types[] = {
        [DB_TYPE_NULL] = OID_UNKNOWN,
        [DB_TYPE_INT] = OID_INT8,
        [DB_TYPE_TEXT] = OID_TEXT,
        [DB_TYPE_BYTES] = OID_BYTEA,
    };
    if (args.count > MAX_PARAMETERS)
        return error_set(err, ERR_TOO_BIG, "more than %d parameters", MAX_PARAMETERS);
    p->count = (int)args.count;
    for (size_t i = 0; i < args.count; i++) {
        const struct db_value *value = &args.values[i];
        p->numbers[i] = htobe64((uint64_t)value->number);
        struct span bytes = value->type == DB_TYPE_INT
                                ? span_bytes(&p->numbers[i], sizeof p->numbers[i])
                                : value->bytes;
        if (bytes.len > INT_MAX)
            return error_set(err, ERR_TOO_BIG, "a value is too large for PostgreSQL");
        p->types[i] = types[value->type];
        p->values[i] = value->is_null ? NULL : bytes.data;
        p->lengths[i] = (int)bytes.len;
        p->formats[i] = 1;
    }
    return true;
}

static bool prepare(struct postgres_connection *c, const char *sql, const struct parameters *p,
                    struct deadline by, char **name, struct error *err)
{
    AUTO_BUF key = BUF_INIT(MIB);
    for (int i = 0; i < p->count; i++)
        buf_addf(&key, "%u ", p->types[i]);
    buf_add_str(&key, sql);
    size_t index = 0;
    while (index < c->prepared.len && strcmp(c->prepared.items[index], buf_str(&key)) != 0)
        index++;
    *name = xasprintf("s%zu", index);
    if (index < c->prepared.len)
        return true;

    AUTO_RESULT result = NULL;
    if (!await(c, PQsendPrepare(c->handle, *name, sql, p->count, p->types), by, &result, err))
        return false;
    strlist_add(&c->prepared, buf_str(&key));
    return true;
}

static void add_cell(const PGresult *result, int row, int column, struct db_rows *rows)
{
    size_t columns = (size_t)PQnfields(result);
    const char *text = PQgetvalue(result, row, column);
    size_t len = (size_t)PQgetlength(result, row, column);
    if (PQgetisnull(result, row, column)) {
        db_rows_add(rows, columns, NULL, 0);
    } else if (PQftype(result, column) == OID_BOOL) {
        db_rows_add(rows, columns, text[0] == 't' ? "1" : "0", 1);
    } else if (PQftype(result, column) == OID_BYTEA) {
        unsigned char *bytes = PQunescapeBytea((const unsigned char *)text, &len);
        if (bytes == NULL)
            abort();
        db_rows_add(rows, columns, (const char *)bytes, len);
        PQfreemem(bytes);
    } else {
        db_rows_add(rows, columns, text, len);
    }
}

static bool postgres_run(void *connection, const char *sql, struct db_args args,
                         struct db_rows *rows, struct error *err)
{
    struct postgres_connection *c = connection;
    struct deadline by = deadline_in(STATEMENT_TIMEOUT_MS);
    struct parameters p = {0};
    AUTO_FREE char *name = NULL;
    AUTO_RESULT result = NULL;
    if (!encode(args, &p, err) || !prepare(c, sql, &p, by, &name, err))
        return false;
    int sent = PQsendQueryPrepared(c->handle, name, p.count, p.values, p.lengths, p.formats, 0);
    if (!await(c, sent, by, &result, err))
        return false;
    for (int row = 0; rows != NULL && row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++)
            add_cell(result, row, column, rows);
    }
    return true;
}

static bool postgres_listener_open(const struct settings *settings, void **listener, int *fd,
                                   struct error *err)
{
    void *opened = NULL;
    if (!postgres_open(settings, NULL, DB_READ, &opened, err))
        return error_wrap(err, "GLOVEBOX_DATABASE_URL");
    AUTO(postgres_connection) c = opened;
    if (!run_simple(c, "LISTEN glovebox", deadline_in(STATEMENT_TIMEOUT_MS), err))
        return false;
    *fd = PQsocket(c->handle);
    *listener = TAKE(c);
    return true;
}

static bool postgres_listener_drain(void *listener)
{
    struct postgres_connection *c = listener;
    if (!PQconsumeInput(c->handle))
        return false;
    for (PGnotify *notice; (notice = PQnotifies(c->handle)) != NULL;)
        PQfreemem(notice);
    return true;
}

const struct db_backend db_postgres = {
    .dialect.id = "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
    .dialect.bytes = "BYTEA",
    /* Unlike clock_timestamp(), this one lets a comparison use an index. */
    .dialect.now = "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)",
    .dialect.for_update = "FOR UPDATE",
    .dialect.skip_locked = "FOR UPDATE SKIP LOCKED",
    .begin = "BEGIN",
    .find_table = "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
    .lock_schema = "SELECT pg_advisory_xact_lock(hashtext('glovebox schema'))",
    .open = postgres_open,
    .close = postgres_close,
    .revive = postgres_revive,
    .run = postgres_run,
    .script = postgres_script,
    .rollback = postgres_rollback,
    .notify = "NOTIFY glovebox",
    .listener_open = postgres_listener_open,
    .listener_drain = postgres_listener_drain,
    .listener_close = postgres_close,
};
