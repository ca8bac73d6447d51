/* inbox_schema.h: what the two sides of the inbox agree on. */
#pragma once

#include "app/store/db/db.h"

extern const struct db_schema inbox_schema;

/* With SQLite, the file in which the worker tells the web role how far it has
 * come, as a decimal number. It may lag behind the cursor, never run ahead. */
NONNULL_RESULT char *inbox_progress_path(const struct settings *settings);

/* Deletes some of the ids that are past their week, and sets *more if there are more. */
MUST_USE bool inbox_prune_ids(struct db *db, bool *more, struct error *err);
