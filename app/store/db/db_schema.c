/* db_schema.c: opening a database, and keeping its tables up to date. */
#include <inttypes.h>

#include "app/store/db/db_backend.h"

static int64_t latest_version(const struct db_schema *schema)
{
    int64_t count = 0;
    while (schema->migrations[count] != NULL)
        count++;
    return count;
}

/* 0 before the first migration. Fails for a version that we do not know. */
static bool read_version(struct db *db, const struct db_schema *schema, int64_t *version,
                         struct error *err)
{
    AUTO(db_rows) table = NULL;
    AUTO(db_rows) rows = NULL;
    *version = 0;
    if (!db_query(db, db_backend_of(db)->find_table, DB_ARGS(db_str("schema_versions")), &table,
                  err))
        return false;
    if (!db_next(table))
        return true;
    if (!db_query(db, "SELECT version FROM schema_versions WHERE name = $1",
                  DB_ARGS(db_str(schema->name)), &rows, err))
        return false;
    if (db_next(rows))
        *version = db_column_int(rows, 0);
    if (*version < 0 || *version > latest_version(schema))
        return error_set(err, ERR_REFUSED,
                         "the %s tables are from a newer glovebox (version %" PRId64
                         "; this one knows %" PRId64 "): upgrade, or restore a backup",
                         schema->name, *version, latest_version(schema));
    return true;
}

struct migration {
    const struct db_schema *schema;
};

static bool migrate(struct db *db, void *context, struct error *err)
{
    const struct db_schema *schema = ((struct migration *)context)->schema;
    const char *lock = db_backend_of(db)->lock_schema;
    int64_t version = 0;
    if ((lock != NULL && !db_script(db, lock, err)) ||
        !db_script(db,
                   "CREATE TABLE IF NOT EXISTS schema_versions"
                   " (name TEXT PRIMARY KEY, version BIGINT NOT NULL)",
                   err) ||
        !read_version(db, schema, &version, err))
        return false;
    for (; schema->migrations[version] != NULL; version++) {
        if (!db_script(db, schema->migrations[version], err))
            return error_wrap(err, "taking the %s tables to version %" PRId64, schema->name,
                              version + 1);
    }
    return db_exec(db,
                   "INSERT INTO schema_versions (name, version) VALUES ($1, $2)"
                   " ON CONFLICT (name) DO UPDATE SET version = $2",
                   DB_ARGS(db_str(schema->name), db_int(version)), err);
}

bool db_migrate(struct db *db, const struct db_schema *schema, struct error *err)
{
    int64_t version = 0;
    if (!read_version(db, schema, &version, err))
        return false;
    return version == latest_version(schema) ||
           db_transaction(db, migrate, &(struct migration){schema}, err);
}

static bool start_writing(struct db *db, const struct db_schema *schema, struct error *err)
{
    const char *tuning = db_is_postgres(db) ? NULL : schema->sqlite_tuning;
    const char *start = db_backend_of(db)->start_writing;
    return (tuning == NULL || db_script(db, tuning, err)) &&
           (start == NULL || db_script(db, start, err));
}

static bool prepare(struct db *db, const struct db_schema *schema, enum db_mode mode,
                    struct error *err)
{
    /* First of all, so that a newer database is left untouched. */
    int64_t version = 0;
    if (!read_version(db, schema, &version, err))
        return false;
    if (mode == DB_WRITE)
        return start_writing(db, schema, err) && db_migrate(db, schema, err);
    if (version == 0)
        return error_set(err, ERR_NOT_FOUND, "`glovebox serve` has not run with this database");
    if (version < (schema->oldest_readable > 0 ? schema->oldest_readable : latest_version(schema)))
        return error_set(err, ERR_UNAVAILABLE,
                         "the %s tables are from an older glovebox: restart `glovebox serve`",
                         schema->name);
    return true;
}

bool db_open(const struct settings *settings, const struct db_schema *schema, enum db_mode mode,
             struct db **out, struct error *err)
{
    const char *data_dir = NULL;
    bool postgres = db_backend_for(settings) == &db_postgres;
    if (!postgres && mode == DB_WRITE && !settings_data_dir(settings, &data_dir, err))
        return false;
    AUTO(db) db = NULL;
    if (!db_connect(settings, schema->name, mode, &db, err) || !prepare(db, schema, mode, err))
        return error_wrap(err, "GLOVEBOX_%s", postgres ? "DATABASE_URL" : "DATA_DIR");
    *out = TAKE(db);
    return true;
}
