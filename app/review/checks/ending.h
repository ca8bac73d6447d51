/* ending.h: what the end of a command says, and about whom. A pure function. */
#pragma once

#include "app/review/checks/tally.h"
#include "sandbox/sandbox.h"

/* `tests` are those that the command's reports named. */
enum ending ending_of(const struct vm_result *result, const struct tests *tests);
