#include "app/store/work/position.h"

bool position_get(struct db *db, int64_t *out_ms, struct error *err)
{
    AUTO(db_rows) rows = NULL;
    if (!db_query(db, "SELECT complete_until_ms FROM catch_up", DB_NO_ARGS, &rows, err))
        return false;
    *out_ms = db_next(rows) ? db_column_int(rows, 0) : 0;
    return true;
}

bool position_advance(struct db *db, int64_t to_ms, int64_t now_ms, struct error *err)
{
    return db_exec(db,
                   "UPDATE catch_up SET complete_until_ms = $1"
                   " WHERE complete_until_ms < $1 OR complete_until_ms > $2",
                   DB_ARGS(db_int(to_ms), db_int(now_ms)), err);
}
