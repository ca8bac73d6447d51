/* column.h: JSON in a TEXT column. */
#pragma once

#include "app/store/db/db.h"

/* Far above what a review may send, and below what either database takes. */
#define COLUMN_JSON_LIMIT (256 * MIB)

/* SQL's NULL for NULL. The value points into `text`, which starts empty. */
static inline struct db_value column_from_json(const json_t *value, struct buf *text)
{
    if (!value)
        return db_str(NULL);
    json_add_to_buf(text, value);
    return db_text(buf_span(text));
}

/* *out is left alone for SQL's NULL. */
MUST_USE static inline bool column_to_json(const struct db_rows *rows, size_t column, json_t **out,
                                           struct error *err)
{
    struct span text = db_column_span(rows, column);
    return text.len == 0 || json_parse(text, out, err) || error_wrap(err, "reading a record");
}
