/* work_db.h: an empty database of the worker's for each test. It is SQLite,
 * unless TEST_DATABASE_URL names a PostgreSQL database to empty and use. */
#pragma once

#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "app/store/work/schema.h"
#include "base/fs.h"

#define DB_TEST(name) cmocka_unit_test_setup_teardown(name, work_db_open, work_db_close)

static struct db *db;
static struct settings *db_settings;
static struct error err;

static int work_db_open(__attribute__((unused)) void **state)
{
    static const char *const wipes[] = {"DELETE FROM jobs",  "DELETE FROM runs",
                                        "DELETE FROM pulls", "DELETE FROM commands",
                                        "DELETE FROM spend", "DELETE FROM author_spend"};
    char folder[] = "/tmp/glovebox-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_JSON values = json_object();
    json_put_str(values, "DATA_DIR", folder);
    json_put_str(values, "DATABASE_URL", getenv("TEST_DATABASE_URL"));
    db_settings = settings_import(values);
    assert_ok(db_open(db_settings, &work_schema, DB_WRITE, &db, &err));
    assert_int_equal(db_is_postgres(db), getenv("TEST_DATABASE_URL") != NULL);
    for (size_t i = 0; i < ARRAY_LEN(wipes); i++)
        assert_ok(db_exec(db, wipes[i], DB_NO_ARGS, &err));
    return 0;
}

static int work_db_close(__attribute__((unused)) void **state)
{
    db_free(db);
    assert_ok(fs_remove_tree(settings_get(db_settings, "DATA_DIR"), &err));
    settings_free(db_settings);
    return 0;
}

static inline int64_t number_from(const char *sql)
{
    AUTO(db_rows) rows = NULL;
    assert_ok(db_query(db, sql, DB_NO_ARGS, &rows, &err));
    assert_true(db_next(rows));
    return db_column_int(rows, 0);
}
