/* matrix.h: picks the one cell of a job's matrix that is most like a guest. */
#pragma once

#include "base/document.h"
#include "guest/plan/ecosystems/installed.h"

/* The cell's values by name. `matrix` may be NULL. */
NONNULL_RESULT json_t *matrix_choose(const struct node *matrix, const struct installed *installed);

/* True for a runner, a version or a name that says: not plain Linux on x86-64. */
bool matrix_is_exotic(const char *text);

/* True if the cell seems to run only its share of the tests: one shard, say, or one package. */
bool matrix_divides_tests(json_t *cell);
