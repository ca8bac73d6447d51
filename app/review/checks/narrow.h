/* narrow.h: telling a test runner, through its environment, to run only some tests. */
#pragma once

#include "app/review/checks/tally.h"

/* A line of shell that selects the tests that failed, for the caller to free.
 * NULL if the runner cannot be told, or their names or number do not suit. */
char *narrow_to_failures(const struct tests *tests);

/* False if a run of the selection failed with no failing test, as it does under
 * a floor for coverage. Such runs would make a flaky test look broken. */
bool narrow_is_faithful(const struct trial *trials, size_t count);

/* True if each test that failed in `tests` failed in one of the runs. A test may
 * fail only after others have run. Alone it would pass, and look flaky. */
bool narrow_failures_recur(const struct tests *tests, const struct trial *trials, size_t count);
