#include "app/store/work/pulls.h"

#include <inttypes.h>
#include <stdio.h>

#include "app/store/work/column.h"
#include "base/log.h"

bool pulls_lock(struct db *db, struct pull_key key, int64_t installation_id, const char *head,
                int64_t updated_ms, struct pull_state *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "INSERT INTO pulls (repository_id, number, installation_id, head, head_ms,"
                  " touched_ms) VALUES ($1, $2, $3, $4, $5, {now})"
                  " ON CONFLICT (repository_id, number) DO UPDATE"
                  " SET installation_id = $3, head = $4, touched_ms = {now},"
                  "  head_ms = CASE WHEN pulls.head = $4 THEN pulls.head_ms ELSE $5 END"
                  " RETURNING paused, head_ms",
                  DB_ARGS(db_int(key.repository_id), db_int(key.number), db_int(installation_id),
                          db_str(head), db_int(updated_ms)),
                  &rows, err))
        return false;
    if (!db_next(rows))
        return error_set(err, ERR_SYSTEM, "the pull request was not stored");
    *out = (struct pull_state){.paused = db_column_int(rows, 0), .head_ms = db_column_int(rows, 1)};
    return true;
}

bool pulls_set_open_fork(struct db *db, struct pull_key key, bool is_open_fork, struct error *err)
{
    return db_exec(
        db, "UPDATE pulls SET is_open_fork = $3 WHERE repository_id = $1 AND number = $2",
        DB_ARGS(db_int(key.repository_id), db_int(key.number), db_int(is_open_fork)), err);
}

bool pulls_add_open_fork(struct db *db, struct pull_key key, int64_t installation_id,
                         const char *head, int64_t updated_ms, struct error *err)
{
    return db_exec(db,
                   "INSERT INTO pulls (repository_id, number, installation_id, head, head_ms,"
                   " touched_ms, is_open_fork) VALUES ($1, $2, $3, $4, $5, {now}, 1)"
                   " ON CONFLICT DO NOTHING",
                   DB_ARGS(db_int(key.repository_id), db_int(key.number), db_int(installation_id),
                           db_str(head), db_int(updated_ms)),
                   err);
}

bool pulls_set_paused(struct db *db, struct pull_key key, bool paused, struct error *err)
{
    return db_exec(db, "UPDATE pulls SET paused = $3 WHERE repository_id = $1 AND number = $2",
                   DB_ARGS(db_int(key.repository_id), db_int(key.number), db_int(paused)), err);
}

bool pulls_get_history(struct db *db, struct pull_key key, struct history **out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, "SELECT earlier FROM pulls WHERE repository_id = $1 AND number = $2",
                  DB_ARGS(db_int(key.repository_id), db_int(key.number)), &rows, err))
        return false;
    if (!db_next(rows) || column_is_null(rows, 0))
        return true;
    AUTO(history) history = xcalloc(1, sizeof *history);
    struct error flaw = {0};
    if (column_decode(rows, 0, &history_shape, history, &flaw))
        *out = TAKE(history);
    else
        log_warn("ignoring the earlier findings of pull request %" PRId64 ": %s", key.number,
                 flaw.message);
    return true;
}

bool pulls_set_history(struct db *db, struct pull_key key, const struct history *history,
                       struct error *err)
{
    AUTO_BUF text = BUF_INIT(COLUMN_JSON_LIMIT);
    return db_exec(db, "UPDATE pulls SET earlier = $3 WHERE repository_id = $1 AND number = $2",
                   DB_ARGS(db_int(key.repository_id), db_int(key.number),
                           column_encode(&history_shape, history, &text)),
                   err);
}

#define REASONS_MAX 10

bool pulls_recent_dismissals(struct db *db, int64_t repository_id, struct strlist *reasons,
                             struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(
            db,
            "SELECT earlier FROM pulls WHERE repository_id = $1 AND earlier LIKE '%\"dismissal\":%'"
            " ORDER BY touched_ms DESC LIMIT $2",
            DB_ARGS(db_int(repository_id), db_int(REASONS_MAX)), &rows, err))
        return false;
    while (db_next(rows)) {
        AUTO(history) history = xcalloc(1, sizeof *history);
        struct error flaw = {0};
        if (!column_decode(rows, 0, &history_shape, history, &flaw))
            continue;
        for (size_t i = 0; i < history->count && reasons->len < REASONS_MAX; i++) {
            if (history->findings[i].dismissal != NULL)
                strlist_add_once(reasons, history->findings[i].dismissal);
        }
    }
    return true;
}

bool pulls_note_command(struct db *db, const char *key, const char *run_id, struct error *err)
{
    return db_exec(db,
                   "INSERT INTO commands (key, run_id, obeyed_ms) VALUES ($1, $2, {now})"
                   " ON CONFLICT (key) DO UPDATE SET run_id = $2, obeyed_ms = {now}",
                   DB_ARGS(db_str(key), db_str(run_id)), err);
}

bool pulls_find_command(struct db *db, const char *key, bool *handled,
                        char run_id[static RUN_ID_SIZE], struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, "SELECT run_id FROM commands WHERE key = $1", DB_ARGS(db_str(key)), &rows,
                  err))
        return false;
    *handled = db_next(rows);
    snprintf(run_id, RUN_ID_SIZE, "%s", *handled ? db_column_str(rows, 0) : "");
    return true;
}
