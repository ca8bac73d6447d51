/* encode.h: a list as the file that sandbox/wire/results.h describes. */
#pragma once

#include "guest/results/list/test_list.h"

/* Adds at most RESULTS_MAX_BYTES to `out`, failures first. It gives each test a name of
 * its own, in the list too. A group that is listed twice is written once. */
void encode_results(struct test_list *list, struct buf *out);
