/* schema.h: the worker's tables: jobs, runs, pull requests, commands and spend.
 * Pass it to db_open() for the handle that the other headers here take. */
#pragma once

#include "app/store/db/db.h"

extern const struct db_schema work_schema;
