/* db_rows.c: the values that go into a statement, and the rows that come out. */
#include <stdlib.h>
#include <string.h>

#include "app/store/db/db_backend.h"

struct db_cell {
    char *data; /* followed by a NUL; NULL for SQL's NULL */
    size_t len;
};

struct db_rows {
    struct db_cell *cells;
    size_t cell_count;
    size_t columns;
    size_t visited; /* the current row is the last of these */
};

struct db_value db_int(int64_t number)
{
    return (struct db_value){.type = DB_TYPE_INT, .number = number};
}

struct db_value db_str(const char *s)
{
    return (struct db_value){.type = DB_TYPE_TEXT, .bytes = span_of(s), .is_null = s == NULL};
}

struct db_value db_text(struct span text)
{
    return (struct db_value){.type = DB_TYPE_TEXT, .bytes = text};
}

struct db_value db_bytes(struct span bytes)
{
    return (struct db_value){.type = DB_TYPE_BYTES, .bytes = bytes};
}

struct db_rows *db_rows_new(void)
{
    return xcalloc(1, sizeof(struct db_rows));
}

void db_rows_free(struct db_rows *rows)
{
    if (rows == NULL)
        return;
    for (size_t i = 0; i < rows->cell_count; i++)
        free(rows->cells[i].data);
    free(rows->cells);
    free(rows);
}

void db_rows_add(struct db_rows *rows, size_t columns, const char *data, size_t len)
{
    rows->columns = columns;
    struct db_cell *cell = ARRAY_PUSH(rows->cells, rows->cell_count);
    if (data == NULL)
        return;
    cell->data = memcpy(xcalloc(len + 1, 1), data, len);
    cell->len = len;
}

size_t db_rows_count(const struct db_rows *rows)
{
    return rows->columns == 0 ? 0 : rows->cell_count / rows->columns;
}

bool db_next(struct db_rows *rows)
{
    if (rows->visited == db_rows_count(rows))
        return false;
    rows->visited++;
    return true;
}

static const struct db_cell *cell_at(const struct db_rows *rows, size_t column)
{
    /* A mistake in the caller's code, which no input can bring about. */
    if (rows->visited == 0 || column >= rows->columns)
        abort();
    return &rows->cells[(rows->visited - 1) * rows->columns + column];
}

int64_t db_column_int(const struct db_rows *rows, size_t column)
{
    const char *digits = cell_at(rows, column)->data;
    return digits == NULL ? 0 : strtoll(digits, NULL, 10);
}

const char *db_column_str(const struct db_rows *rows, size_t column)
{
    return cell_at(rows, column)->data;
}

struct span db_column_span(const struct db_rows *rows, size_t column)
{
    const struct db_cell *cell = cell_at(rows, column);
    return span_bytes(cell->data, cell->len);
}
