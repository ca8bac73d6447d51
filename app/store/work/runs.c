#include "app/store/work/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/store/work/column.h"
#include "app/store/work/totals.h"
#include "base/crypto.h"
#include "base/text.h"

#define RUN_COLUMNS                                                                    \
    "id, kind, state, installation_id, repository_id, repository, pull_number, head, " \
    "delivery, created_ms, started_ms, finished_ms, input_tokens, output_tokens, error, orders"
#define SELECT_BRIEF "SELECT " RUN_COLUMNS ", NULL, NULL FROM runs "
#define SELECT_WHOLE "SELECT " RUN_COLUMNS ", request, report FROM runs "

#define RESULTS_SEARCHED 100

static const char *const kind_names[RUN_KIND_COUNT] = {"review", "ask", "run", "merge", "delivery"};
static const char *const state_names[RUN_STATE_COUNT] = {
    "queued", "running", "completed", "partial", "failed", "skipped", "cancelled", "superseded",
};

const char *run_kind_name(enum run_kind kind)
{
    return kind_names[kind];
}

const char *run_state_name(enum run_state state)
{
    return state_names[state];
}

/* The schema's version keeps out names that this build does not know. */
static unsigned index_of(const char *name, const char *const *names, unsigned count)
{
    unsigned i = 0;
    while (i + 1 < count && strcmp(name, names[i]) != 0)
        i++;
    return i;
}

enum run_kind run_kind_named(const char *name)
{
    return index_of(name, kind_names, RUN_KIND_COUNT);
}

enum run_state run_state_named(const char *name)
{
    return index_of(name, state_names, RUN_STATE_COUNT);
}

void run_release(struct run *run)
{
    free(run->repository);
    free(run->head);
    free(run->delivery);
    free(run->error);
    run_spec_release(&run->spec);
    review_request_free(run->request);
    report_free(run->report);
    free(run->unreadable);
    *run = (struct run){0};
}

void run_list_release(struct run_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        run_release(&list->items[i]);
    free(list->items);
    *list = (struct run_list){0};
}

/* A damaged request or report must not hide the rest of the record. */
static void *read_document(const struct db_rows *rows, size_t column, const struct shape *shape,
                           const char *what, struct run *run)
{
    if (column_is_null(rows, column))
        return NULL;
    AUTO_FREE void *document = xcalloc(1, shape->size);
    struct error err = {0};
    if (column_decode(rows, column, shape, document, &err))
        return TAKE(document);
    codec_release(shape, document);
    free(run->unreadable);
    run->unreadable = xasprintf("its stored %s cannot be read: %s", what, err.message);
    return NULL;
}

static bool read_run(const struct db_rows *rows, struct run *run, struct error *err)
{
    const char *error = db_column_str(rows, 14);
    *run = (struct run){
        .kind = run_kind_named(db_column_str(rows, 1)),
        .state = run_state_named(db_column_str(rows, 2)),
        .installation_id = db_column_int(rows, 3),
        .repository_id = db_column_int(rows, 4),
        .repository = span_dup(db_column_span(rows, 5)),
        .pull_number = db_column_int(rows, 6),
        .head = span_dup(db_column_span(rows, 7)),
        .delivery = span_dup(db_column_span(rows, 8)),
        .created_ms = db_column_int(rows, 9),
        .started_ms = db_column_int(rows, 10),
        .finished_ms = db_column_int(rows, 11),
        .input_tokens = db_column_int(rows, 12),
        .output_tokens = db_column_int(rows, 13),
        .error = error ? xstrdup(error) : NULL,
    };
    snprintf(run->id, sizeof run->id, "%s", db_column_str(rows, 0));
    run->request = read_document(rows, 16, &review_request_shape, "request", run);
    run->report = read_document(rows, 17, &report_shape, "report", run);
    if (!column_is_null(rows, 15) && !column_decode(rows, 15, &run_spec_shape, &run->spec, err))
        return error_wrap(err, "reading the run %s", run->id);
    return true;
}

bool runs_list(struct db *db, size_t limit, struct run_list *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, SELECT_BRIEF "ORDER BY serial DESC LIMIT $1", DB_ARGS(db_int((int64_t)limit)),
                  &rows, err))
        return false;
    while (db_next(rows)) {
        if (!read_run(rows, ARRAY_PUSH(out->items, out->count), err))
            return false;
    }
    return true;
}

bool runs_get(struct db *db, const char *id, struct run *out, struct error *err)
{
    if (!text_is_name(span_of(id), "") || strlen(id) >= RUN_ID_SIZE)
        return error_set(err, ERR_NOT_FOUND, "there is no such run");

    /* Ids are hex digits, so a range finds a prefix by the index in any collation. */
    char first[RUN_ID_SIZE], last[RUN_ID_SIZE];
    snprintf(first, sizeof first, "%s", id);
    memset(last, 'f', sizeof last - 1);
    last[sizeof last - 1] = '\0';
    memcpy(last, id, strlen(id));

    AUTO(db_rows) rows = NULL;
    if (!db_query(db, SELECT_WHOLE "WHERE id BETWEEN $1 AND $2 LIMIT 2",
                  DB_ARGS(db_str(first), db_str(last)), &rows, err))
        return false;
    if (db_rows_count(rows) > 1)
        return error_set(err, ERR_INVALID, "several runs start with %s", id);
    if (!db_next(rows))
        return error_set(err, ERR_NOT_FOUND, "there is no run %s", id);
    return read_run(rows, out, err);
}

static bool count_jobs(struct db *db, struct run_counts *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT COUNT(*) - COUNT(lease), COUNT(lease),"
                  " {now} - MIN(CASE WHEN lease IS NULL THEN created_ms END) FROM jobs",
                  DB_NO_ARGS, &rows, err))
        return false;
    if (db_next(rows)) {
        out->jobs_waiting = db_column_int(rows, 0);
        out->jobs_running = db_column_int(rows, 1);
        out->oldest_waiting_ms = db_column_int(rows, 2);
    }
    return true;
}

bool runs_count(struct db *db, struct run_counts *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT state, COUNT(*), CAST(SUM(input_tokens) AS BIGINT),"
                  " CAST(SUM(output_tokens) AS BIGINT) FROM runs GROUP BY state",
                  DB_NO_ARGS, &rows, err))
        return false;
    *out = (struct run_counts){0};
    while (db_next(rows)) {
        enum run_state state = run_state_named(db_column_str(rows, 0));
        out->by_state[state] = db_column_int(rows, 1);
        out->input_tokens += db_column_int(rows, 2);
        out->output_tokens += db_column_int(rows, 3);
    }
    return count_jobs(db, out, err);
}

bool runs_add(struct db *db, struct run *run, struct error *err)
{
    /* Random, because it also marks what the run posts on GitHub, which
     * outlives any one database. */
    crypto_random_id(run->id, sizeof run->id);
    AUTO_BUF spec = BUF_INIT(COLUMN_JSON_LIMIT);
    return db_exec(db,
                   "INSERT INTO runs (id, kind, state, installation_id, repository_id, repository,"
                   " pull_number, head, delivery, orders, created_ms)"
                   " VALUES ($1, $2, 'queued', $3, $4, $5, $6, $7, $8, $9, {now})",
                   DB_ARGS(db_str(run->id), db_str(run_kind_name(run->kind)),
                           db_int(run->installation_id), db_int(run->repository_id),
                           db_str(run->repository), db_int(run->pull_number), db_str(run->head),
                           db_str(run->delivery),
                           column_encode(&run_spec_shape, &run->spec, &spec)),
                   err);
}

static bool query_first(struct db *db, const char *sql, struct db_args args, struct run *out,
                        struct error *err)
{
    AUTO(db_rows) rows = NULL;
    return db_query(db, sql, args, &rows, err) && (!db_next(rows) || read_run(rows, out, err));
}

bool runs_latest_review(struct db *db, int64_t repository_id, int64_t pull_number, const char *head,
                        struct run *out, struct error *err)
{
    return query_first(db,
                       SELECT_BRIEF "WHERE repository_id = $1 AND pull_number = $2"
                                    " AND kind = 'review' AND (head = $3 OR orders <> '{}')"
                                    " ORDER BY serial DESC LIMIT 1",
                       DB_ARGS(db_int(repository_id), db_int(pull_number), db_str(head)), out, err);
}

bool runs_latest_of_commit(struct db *db, enum run_kind kind, int64_t repository_id,
                           const char *head, struct run *out, struct error *err)
{
    return query_first(db,
                       SELECT_BRIEF "WHERE repository_id = $1 AND head = $2 AND kind = $3"
                                    " ORDER BY serial DESC LIMIT 1",
                       DB_ARGS(db_int(repository_id), db_str(head), db_str(run_kind_name(kind))),
                       out, err);
}

bool runs_latest_result(struct db *db, int64_t repository_id, const char *branch, struct run *out,
                        struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  SELECT_BRIEF
                  "WHERE repository_id = $1 AND kind = 'review'"
                  " AND state IN ('completed', 'partial') ORDER BY serial DESC LIMIT $2",
                  DB_ARGS(db_int(repository_id), db_int(RESULTS_SEARCHED)), &rows, err))
        return false;
    while (db_next(rows)) {
        AUTO_RUN run = {0};
        if (!read_run(rows, &run, err))
            return false;
        if (span_is(span_of(run.spec.base_ref), branch))
            return runs_get(db, run.id, out, err);
    }
    return true;
}

bool runs_save(struct db *db, const struct run *run, struct error *err)
{
    AUTO_BUF spec = BUF_INIT(COLUMN_JSON_LIMIT);
    AUTO_BUF request = BUF_INIT(COLUMN_JSON_LIMIT);
    AUTO_BUF report = BUF_INIT(COLUMN_JSON_LIMIT);
    if (!run_is_active(run) && !totals_note_end(db, run, err))
        return false;
    return db_exec(
        db,
        "UPDATE runs SET state = $2, repository = $3, head = $4, error = $5,"
        " orders = $6, request = $7, report = $8, finished_ms = {now} * $9 WHERE id = $1",
        DB_ARGS(db_str(run->id), db_str(run_state_name(run->state)), db_str(run->repository),
                db_str(run->head), db_str(run->error),
                column_encode(&run_spec_shape, &run->spec, &spec),
                column_encode(&review_request_shape, run->request, &request),
                column_encode(&report_shape, run->report, &report), db_int(!run_is_active(run))),
        err);
}

bool runs_save_spec(struct db *db, const struct run *run, struct error *err)
{
    AUTO_BUF spec = BUF_INIT(COLUMN_JSON_LIMIT);
    return db_exec(db, "UPDATE runs SET orders = $2 WHERE id = $1",
                   DB_ARGS(db_str(run->id), column_encode(&run_spec_shape, &run->spec, &spec)),
                   err);
}

bool runs_mark_started(struct db *db, const char *id, struct error *err)
{
    return db_exec(db, "UPDATE runs SET started_ms = {now} WHERE id = $1", DB_ARGS(db_str(id)),
                   err);
}

bool runs_add_tokens(struct db *db, const char *id, int64_t input, int64_t output,
                     struct error *err)
{
    return db_exec(db,
                   "UPDATE runs SET input_tokens = input_tokens + $2,"
                   " output_tokens = output_tokens + $3 WHERE id = $1",
                   DB_ARGS(db_str(id), db_int(input), db_int(output)), err);
}

bool runs_get_check(struct db *db, const char *id, int64_t *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, "SELECT check_id FROM runs WHERE id = $1", DB_ARGS(db_str(id)), &rows, err))
        return false;
    *out = db_next(rows) ? db_column_int(rows, 0) : 0;
    return true;
}

bool runs_set_check(struct db *db, const char *id, int64_t check_id, struct error *err)
{
    return db_exec(db, "UPDATE runs SET check_id = $2 WHERE id = $1",
                   DB_ARGS(db_str(id), db_int(check_id)), err);
}

bool runs_sharing_commit(struct db *db, int64_t repository_id, int64_t pull_number,
                         const char *head, struct strlist *ids, int64_t *newest_check,
                         struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT id, newest_check FROM runs JOIN"
                  " (SELECT MAX(serial) AS newest, MAX(check_id) AS newest_check FROM runs"
                  "  WHERE repository_id = $1 AND head = $2 AND pull_number <> $3"
                  "  AND kind IN ('review', 'merge') GROUP BY pull_number) AS others"
                  " ON serial = newest ORDER BY serial",
                  DB_ARGS(db_int(repository_id), db_str(head), db_int(pull_number)), &rows, err))
        return false;
    for (*newest_check = 0; db_next(rows);) {
        strlist_add(ids, db_column_str(rows, 0));
        *newest_check = MAX_OF(*newest_check, db_column_int(rows, 1));
    }
    return true;
}

bool runs_reopen(struct db *db, const char *id, struct error *err)
{
    return db_exec(db,
                   "UPDATE runs SET state = 'queued', error = NULL, finished_ms = 0 WHERE id = $1",
                   DB_ARGS(db_str(id)), err);
}
