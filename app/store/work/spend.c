#include "app/store/work/spend.h"

#define TODAY "({now} / 86400000)"

bool spend_add(struct db *db, int64_t repository_id, bool fork, int64_t tokens, struct error *err)
{
    return db_exec(db,
                   "INSERT INTO spend (repository_id, day, fork, tokens)"
                   " VALUES ($1, " TODAY ", $2, $3) ON CONFLICT (repository_id, day, fork)"
                   " DO UPDATE SET tokens = spend.tokens + $3",
                   DB_ARGS(db_int(repository_id), db_int(fork), db_int(tokens)), err);
}

bool spend_today(struct db *db, int64_t repository_id, bool fork, int64_t *out, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(
            db, "SELECT tokens FROM spend WHERE repository_id = $1 AND fork = $2 AND day = " TODAY,
            DB_ARGS(db_int(repository_id), db_int(fork)), &rows, err))
        return false;
    *out = db_next(rows) ? db_column_int(rows, 0) : 0;
    return true;
}

bool spend_add_by(struct db *db, int64_t repository_id, const char *author, int64_t tokens,
                  struct error *err)
{
    return db_exec(db,
                   "INSERT INTO author_spend (repository_id, day, author, tokens)"
                   " VALUES ($1, " TODAY ", $2, $3) ON CONFLICT (repository_id, day, author)"
                   " DO UPDATE SET tokens = author_spend.tokens + $3",
                   DB_ARGS(db_int(repository_id), db_str(author), db_int(tokens)), err);
}

bool spend_today_by(struct db *db, int64_t repository_id, const char *author, int64_t *out,
                    struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db,
                  "SELECT tokens FROM author_spend"
                  " WHERE repository_id = $1 AND author = $2 AND day = " TODAY,
                  DB_ARGS(db_int(repository_id), db_str(author)), &rows, err))
        return false;
    *out = db_next(rows) ? db_column_int(rows, 0) : 0;
    return true;
}

bool spend_prune(struct db *db, struct error *err)
{
    return db_exec(db, "DELETE FROM spend WHERE day < " TODAY, DB_NO_ARGS, err) &&
           db_exec(db, "DELETE FROM author_spend WHERE day < " TODAY, DB_NO_ARGS, err);
}
