/* trx.h: the reports of .NET's test runners. */
#pragma once

#include "guest/results/formats/format.h"

/* True if a file that starts with `head` has <TestRun> as its root. */
bool trx_is_report(struct span head);

void trx_read(struct span xml, struct test_list *out);
