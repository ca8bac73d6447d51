/* column.h: a struct as JSON in a TEXT column. */
#pragma once

#include "app/protocol/codec.h"
#include "app/store/db/db.h"

/* Far above what a review may send, and below what either database takes. */
#define COLUMN_JSON_LIMIT (256 * MIB)

/* SQL's NULL for NULL. The value points into `text`, which starts empty. */
static inline struct db_value column_encode(const struct shape *shape, const void *object,
                                            struct buf *text)
{
    if (object == NULL)
        return db_str(NULL);
    AUTO_JSON value = codec_encode(shape, object);
    json_add_to_buf(text, value);
    return db_text(buf_span(text));
}

static inline bool column_is_null(const struct db_rows *rows, size_t column)
{
    return db_column_span(rows, column).len == 0;
}

/* *object starts as all zero. Release it whatever the result. */
MUST_USE static inline bool column_decode(const struct db_rows *rows, size_t column,
                                          const struct shape *shape, void *object,
                                          struct error *err)
{
    AUTO_JSON value = NULL;
    return json_parse(db_column_span(rows, column), &value, err) &&
           codec_decode(shape, value, object, err);
}
