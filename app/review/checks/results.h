/* results.h: reads what guest/results says about one run of a check. */
#pragma once

#include "app/review/checks/tests.h"
#include "sandbox/wire/results.h"

struct results {
    enum results_state state;
    int64_t ran, skipped; /* tests, named or not */
    int64_t unnamed;      /* of those that ran: passes that the runner only counted */
    bool any_failed;
    bool has_groups;
    struct tests tests;
};

/* Text in any other form than sandbox/wire/results.h gives RESULTS_DAMAGED and no tests. */
struct results results_parse(struct span text);
