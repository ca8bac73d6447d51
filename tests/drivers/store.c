/* store.c: the suite for the database layer and the inbox. It uses the database
 * that the GLOVEBOX_ settings name, which must be empty. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/store/inbox/inbox.h"
#include "app/store/inbox/inbox_schema.h"
#include "base/thread.h"
#include "tests/unit/unit.h"

/* Only ends a test that hangs. */
#define PATIENCE_MS MINUTE_MS

static const char *const first_version[] = {
    "CREATE TABLE things (id {id}, name TEXT UNIQUE, number BIGINT, data {bytes});"
    "CREATE TABLE handled (delivery TEXT, is_repeat BIGINT, payload {bytes}, fault TEXT)",
    NULL,
};
static const struct db_schema schema = {.name = "suite", .migrations = first_version};

static struct settings *settings;
static struct db *db;
static struct error err;

static int64_t number_of(struct db *in, const char *sql)
{
    AUTO(db_rows) rows = NULL;
    assert_ok(db_query(in, sql, DB_NO_ARGS, &rows, &err));
    assert_true(db_next(rows));
    return db_column_int(rows, 0);
}

static bool add_thing(struct db *in, const char *name, struct error *failure)
{
    return db_exec(in, "INSERT INTO things (name, number) VALUES ($1, 0)", DB_ARGS(db_str(name)),
                   failure);
}

TEST(values_come_back_as_they_went_in)
{
    struct span data = span_bytes("\0\xff\\x00'", 7);
    const char *name = "'); DROP TABLE things; -- $1 {now}";
    AUTO(db_rows) rows = NULL;
    assert_ok(db_query(db,
                       "INSERT INTO things (data, number, name) VALUES ($3, $2, $1)"
                       " RETURNING name, number, data, number < 0, id",
                       DB_ARGS(db_str(name), db_int(INT64_MIN), db_bytes(data)), &rows, &err));
    assert_int_equal(db_rows_count(rows), 1);
    assert_true(db_next(rows));
    assert_string_equal(db_column_str(rows, 0), name);
    assert_true(db_column_int(rows, 1) == INT64_MIN);
    assert_int_equal(db_column_span(rows, 2).len, data.len);
    assert_memory_equal(db_column_span(rows, 2).data, data.data, data.len);
    assert_int_equal(db_column_int(rows, 3), 1);
    assert_true(db_column_int(rows, 4) > 0);
    assert_false(db_next(rows));
    assert_true(llabs(number_of(db, "SELECT {now}") - clock_unix_ms()) < PATIENCE_MS);
}

TEST(empty_is_not_null_and_bad_text_is_repaired)
{
    AUTO(db_rows) rows = NULL;
    assert_ok(db_query(db, "SELECT $1, $1 IS NULL, $2, $3, $4",
                       DB_ARGS(db_str(NULL), db_text((struct span){0}), db_bytes((struct span){0}),
                               db_text(span_bytes("a\0b\xff", 4))),
                       &rows, &err));
    assert_true(db_next(rows));
    assert_null(db_column_str(rows, 0));
    assert_int_equal(db_column_int(rows, 1), 1);
    assert_string_equal(db_column_str(rows, 2), "");
    assert_string_equal(db_column_str(rows, 3), "");
    assert_string_equal(db_column_str(rows, 4), "a\uFFFDb\uFFFD");
}

TEST(a_wrong_statement_is_refused)
{
    assert_false(db_exec(db, "SELECT $1, $2", DB_ARGS(db_int(1)), &err));
    assert_false(db_exec(db, "SELECT 1; DELETE FROM things", DB_NO_ARGS, &err));
    assert_fails(db_exec(db, "SELECT * FROM absent", DB_NO_ARGS, &err), ERR_SYSTEM, "absent");
}

static bool add_then_fail(struct db *in, void *context, struct error *failure)
{
    (void)context;
    return add_thing(in, "inner", failure) && error_set(failure, ERR_INVALID, "changed my mind");
}

static bool ignore_inner_failure(struct db *in, void *context, struct error *failure)
{
    return add_thing(in, "outer", failure) && !db_transaction(in, add_then_fail, context, failure);
}

static bool ignore_failed_statement(struct db *in, void *context, struct error *failure)
{
    (void)context;
    return add_thing(in, "twice", failure) && !add_thing(in, "twice", failure);
}

TEST(a_transaction_with_any_failure_leaves_nothing)
{
    assert_fails(db_transaction(db, add_then_fail, NULL, &err), ERR_INVALID, "changed my mind");
    assert_false(db_transaction(db, ignore_inner_failure, NULL, &err));
    assert_false(db_transaction(db, ignore_failed_statement, NULL, &err));
    assert_int_equal(number_of(db, "SELECT count(*) FROM things"), 0);
    assert_ok(add_thing(db, "afterwards", &err));
}

static bool increment(struct db *in, void *context, struct error *failure)
{
    (void)context;
    AUTO(db_rows) rows = NULL;
    return db_query(in, "SELECT number FROM things {for_update}", DB_NO_ARGS, &rows, failure) &&
           db_next(rows) &&
           db_exec(in, "UPDATE things SET number = $1", DB_ARGS(db_int(db_column_int(rows, 0) + 1)),
                   failure);
}

static void increment_task(void *context, size_t index)
{
    (void)index;
    struct error failure = {0};
    if (!db_transaction(db, increment, context, &failure))
        abort();
}

TEST(threads_share_a_handle)
{
    assert_ok(add_thing(db, "counter", &err));
    thread_for_each(40, 4, increment_task, NULL);
    assert_int_equal(number_of(db, "SELECT number FROM things"), 40);
}

TEST(migrations_go_forward_only_and_whole)
{
    static const char create[] = "CREATE TABLE ages (a BIGINT); INSERT INTO ages VALUES (7)";
    static const char widen[] = "ALTER TABLE ages ADD COLUMN b BIGINT DEFAULT 2";
    const struct db_schema old = {.name = "ages",
                                  .migrations = (const char *const[]){create, NULL}};
    const struct db_schema new = {.name = "ages",
                                  .migrations = (const char *const[]){create, widen, NULL}};
    const struct db_schema broken = {
        .name = "ages", .migrations = (const char *const[]){create, widen, "OOPS", NULL}};
    struct db *ages = NULL;
    assert_fails(db_open(settings, &old, DB_READ, &ages, &err), ERR_NOT_FOUND, "GLOVEBOX_DATA");
    assert_ok(db_open(settings, &old, DB_WRITE, &ages, &err));
    db_free(TAKE(ages));
    assert_fails(db_open(settings, &new, DB_READ, &ages, &err), ERR_UNAVAILABLE, "older");
    assert_fails(db_open(settings, &broken, DB_WRITE, &ages, &err), ERR_SYSTEM, "version 3");
    assert_ok(db_open(settings, &new, DB_WRITE, &ages, &err));
    assert_int_equal(number_of(ages, "SELECT a * b FROM ages"), 14);
    db_free(TAKE(ages));
    assert_fails(db_open(settings, &old, DB_WRITE, &ages, &err), ERR_REFUSED, "newer");
    assert_fails(db_open(settings, &old, DB_READ, &ages, &err), ERR_REFUSED, "newer");
}

TEST(a_reader_cannot_write)
{
    AUTO(db) reader = NULL;
    assert_ok(db_open(settings, &schema, DB_READ, &reader, &err));
    assert_ok(add_thing(db, "seen", &err));
    assert_int_equal(number_of(reader, "SELECT count(*) FROM things"), 1);
    assert_false(add_thing(reader, "refused", &err));
}

TEST(only_postgres_takes_a_second_writer)
{
    AUTO(db) second = NULL;
    if (db_is_postgres(db))
        assert_ok(db_open(settings, &schema, DB_WRITE, &second, &err));
    else
        assert_fails(db_open(settings, &schema, DB_WRITE, &second, &err), ERR_REFUSED, "another");
}

static bool wakes_within(struct db_waiter *waiter, int64_t ms)
{
    struct deadline by = deadline_in(ms);
    db_waiter_wait(waiter, -1, by);
    return !deadline_passed(by);
}

static bool notify_and_wait(struct db *in, void *waiter, struct error *failure)
{
    return db_notify(in, failure) && !wakes_within(waiter, 50);
}

TEST(a_wake_up_comes_with_the_commit)
{
    AUTO(db_waiter) waiter = NULL;
    assert_ok(db_waiter_open(settings, &waiter, &err));
    assert_ok(db_transaction(db, notify_and_wait, waiter, &err));
    assert_true(wakes_within(waiter, PATIENCE_MS));
    assert_false(wakes_within(waiter, 50));
}

TEST(lost_connections_come_back)
{
    if (!db_is_postgres(db))
        skip(); /* SQLite has no connection to lose */
    AUTO(db) other = NULL;
    AUTO(db_waiter) waiter = NULL;
    assert_ok(db_open(settings, &schema, DB_WRITE, &other, &err));
    assert_ok(db_waiter_open(settings, &waiter, &err));
    assert_ok(add_thing(db, "before", &err));
    assert_ok(db_exec(other,
                      "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                      " WHERE datname = current_database() AND pid <> pg_backend_pid()",
                      DB_NO_ARGS, &err));
    assert_ok(add_thing(db, "after", &err));
    assert_true(wakes_within(waiter, PATIENCE_MS));
    while (wakes_within(waiter, 200))
        continue;
    assert_ok(db_notify(db, &err));
    assert_true(wakes_within(waiter, PATIENCE_MS));
}

static bool record(struct db *in, const struct inbox_delivery *delivery, void *refuse,
                   struct error *failure)
{
    return db_exec(in, "INSERT INTO handled VALUES ($1, $2, $3, $4)",
                   DB_ARGS(db_str(delivery->id), db_int(delivery->repeat),
                           db_bytes(delivery->payload), db_str(delivery->fault)),
                   failure) &&
           (refuse == NULL || error_set(failure, ERR_UNAVAILABLE, "not now"));
}

static void deliver(struct inbox *inbox, const char *id, bool is_form, const char *body)
{
    struct inbox_entry entry = {id, "pull_request", is_form, span_of(body), false};
    assert_ok(inbox_add(inbox, &entry, 1, &err));
}

static int consume_all(struct db *in)
{
    struct error failure = {0};
    AUTO(inbox_reader) reader = NULL;
    int count = -1;
    if (!inbox_reader_open(settings, in, &reader, &failure))
        abort();
    for (bool found = true; found; count++) {
        if (!inbox_consume(reader, record, NULL, &found, &failure))
            abort();
    }
    return count;
}

TEST(a_delivery_waits_until_its_handler_succeeds)
{
    AUTO(inbox_reader) reader = NULL;
    AUTO(inbox) inbox = NULL;
    bool found = true;
    int64_t waiting = 0;
    assert_ok(inbox_reader_open(settings, db, &reader, &err));
    assert_ok(inbox_consume(reader, record, NULL, &found, &err));
    assert_false(found);

    assert_ok(inbox_open(settings, &inbox, &err));
    deliver(inbox, "waits", false, "{}");
    assert_ok(inbox_probe(inbox, &err));
    assert_fails(inbox_consume(reader, record, &found, &found, &err), ERR_UNAVAILABLE, "not now");
    assert_ok(inbox_count(reader, &waiting, &err));
    assert_int_equal(waiting, 1);
    assert_int_equal(consume_all(db), 1);
    assert_int_equal(consume_all(db), 0);
    assert_int_equal(number_of(db, "SELECT count(*) FROM handled"), 1);
    assert_ok(inbox_has(reader, "waits", &found, &err));
    assert_true(found);
    assert_ok(inbox_has(reader, "never sent", &found, &err));
    assert_false(found);
}

TEST(a_repeat_is_marked_even_after_its_body_is_pruned)
{
    AUTO(inbox) inbox = NULL;
    AUTO(db) tables = NULL;
    struct inbox_entry twins[] = {{.id = "twin", .event = "e"}, {.id = "twin", .event = "e"}};
    bool more = false;
    assert_ok(inbox_open(settings, &inbox, &err));
    assert_ok(db_open(settings, &inbox_schema, DB_READ, &tables, &err));
    assert_ok(inbox_add(inbox, twins, 2, &err));
    assert_true(!twins[0].repeat && twins[1].repeat);
    assert_int_equal(consume_all(db), 2);

    deliver(inbox, "unread", false, "{}");
    assert_ok(inbox_prune(inbox, &more, &err));
    assert_int_equal(number_of(tables, "SELECT count(*) FROM inbox"), 1);
    deliver(inbox, "twin", false, "{}");
    assert_int_equal(consume_all(db), 2);
    assert_int_equal(number_of(db, "SELECT sum(is_repeat) FROM handled"), 2);
}

TEST(old_ids_are_forgotten)
{
    struct db *tables = NULL;
    AUTO(inbox) inbox = NULL;
    struct inbox_entry entry = {.id = "ancient", .event = "e"};
    bool more = false;
    assert_ok(db_open(settings, &inbox_schema, DB_WRITE, &tables, &err));
    assert_ok(db_exec(tables, "INSERT INTO inbox_ids VALUES ('ancient', 1)", DB_NO_ARGS, &err));
    db_free(tables);
    assert_ok(inbox_open(settings, &inbox, &err));
    assert_ok(inbox_prune(inbox, &more, &err));
    assert_int_equal(consume_all(db), 0); /* which prunes on PostgreSQL */
    assert_ok(inbox_add(inbox, &entry, 1, &err));
    assert_false(entry.repeat);
    assert_int_equal(consume_all(db), 1);
}

TEST(forms_are_decoded_for_the_handler)
{
    AUTO(inbox) inbox = NULL;
    AUTO(db_rows) rows = NULL;
    assert_ok(inbox_open(settings, &inbox, &err));
    deliver(inbox, "form-1", true, "payload=%7B+%7D");
    deliver(inbox, "form-2", true, "payload=%7B%");
    assert_int_equal(consume_all(db), 2);
    assert_ok(db_query(db, "SELECT payload, fault FROM handled ORDER BY delivery", DB_NO_ARGS,
                       &rows, &err));
    assert_true(db_next(rows));
    assert_string_equal(db_column_str(rows, 0), "{ }");
    assert_null(db_column_str(rows, 1));
    assert_true(db_next(rows));
    assert_string_equal(db_column_str(rows, 0), "");
    assert_true(span_contains(db_column_span(rows, 1), "bad % escape"));
}

/* On PostgreSQL each is a worker with a connection of its own. */
static void consume_task(void *context, size_t index)
{
    (void)context;
    (void)index;
    struct error failure = {0};
    AUTO(db) own = NULL;
    if (db_is_postgres(db) && !db_open(settings, &schema, DB_WRITE, &own, &failure))
        abort();
    consume_all(own == NULL ? db : own);
}

TEST(many_consumers_take_each_delivery_once)
{
    AUTO(inbox) inbox = NULL;
    assert_ok(inbox_open(settings, &inbox, &err));
    for (int i = 0; i < 120; i++) {
        AUTO_FREE char *id = xasprintf("many-%d", i);
        deliver(inbox, id, false, "{}");
    }
    thread_for_each(3, 3, consume_task, NULL);
    assert_int_equal(number_of(db, "SELECT count(*) FROM handled"), 120);
    assert_int_equal(number_of(db, "SELECT count(DISTINCT delivery) FROM handled"), 120);
}

static bool overtake(struct db *slow, void *inbox, struct error *failure)
{
    if (!db_exec(slow,
                 "INSERT INTO inbox (delivery, event, is_form, is_repeat, received_ms, body)"
                 " VALUES ('slow', 'e', 0, 0, 0, '')",
                 DB_NO_ARGS, failure))
        return false;
    deliver(inbox, "fast", false, "{}");
    return consume_all(db) == 1;
}

/* How an early number turns up late differs: a slow commit, or a lost file. */
TEST(a_delivery_with_an_earlier_number_is_not_skipped)
{
    AUTO(inbox) inbox = NULL;
    AUTO(db) slow = NULL;
    assert_ok(inbox_open(settings, &inbox, &err));
    if (db_is_postgres(db)) {
        assert_ok(db_open(settings, &inbox_schema, DB_WRITE, &slow, &err));
        assert_ok(db_transaction(slow, overtake, inbox, &err));
    } else {
        AUTO_FREE char *path = xasprintf("%s/inbox.db", settings_get(settings, "DATA_DIR"));
        inbox_free(TAKE(inbox));
        assert_int_equal(unlink(path), 0);
        assert_ok(inbox_open(settings, &inbox, &err));
        deliver(inbox, "in a new file", false, "{}");
    }
    assert_int_equal(consume_all(db), 1);
}

static int empty_tables(void **state)
{
    (void)state;
    return !db_exec(db, "DELETE FROM things", DB_NO_ARGS, &err) ||
           !db_exec(db, "DELETE FROM handled", DB_NO_ARGS, &err);
}

#define CASE(name) cmocka_unit_test_setup(name, empty_tables)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(values_come_back_as_they_went_in),
        CASE(empty_is_not_null_and_bad_text_is_repaired),
        CASE(a_wrong_statement_is_refused),
        CASE(a_transaction_with_any_failure_leaves_nothing),
        CASE(threads_share_a_handle),
        CASE(migrations_go_forward_only_and_whole),
        CASE(a_reader_cannot_write),
        CASE(only_postgres_takes_a_second_writer),
        CASE(a_wake_up_comes_with_the_commit),
        CASE(lost_connections_come_back),
        CASE(a_delivery_waits_until_its_handler_succeeds),
        CASE(a_repeat_is_marked_even_after_its_body_is_pruned),
        CASE(old_ids_are_forgotten),
        CASE(forms_are_decoded_for_the_handler),
        CASE(many_consumers_take_each_delivery_once),
        CASE(a_delivery_with_an_earlier_number_is_not_skipped),
    };
    if (!settings_load(NULL, SETTINGS_ALL, &settings, &err) ||
        !db_open(settings, &schema, DB_WRITE, &db, &err)) {
        print_error("%s\n", err.message);
        return 1;
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    db_free(db);
    settings_free(settings);
    return failures;
}
