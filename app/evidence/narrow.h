/* narrow.h: telling a test runner, through its environment, to run only some tests. */
#pragma once

#include "app/evidence/tests.h"

/* A line of shell that selects the tests that failed, for the caller to free.
 * NULL if the runner cannot be told, or their names or number do not suit. */
char *narrow_to_failures(const struct tests *tests);
