/* bare_vmm.h: the baseline of the sandbox's benchmark. The same VMM with the same
 * arguments restores the same snapshot, with no jail, no slot and no watcher, and
 * with its disk copied before the clock starts. */
#pragma once

#include "sandbox/sandbox.h"

struct timing {
    double answered_ms; /* to the agent's first answer */
    double finished_ms; /* to the command's result */
};

double timing_now_ms(void);

/* No other thread may start a VM meanwhile. */
MUST_USE bool bare_vmm_run(const struct snapshot *parent, const struct vm_command *command,
                           struct timing *out, struct error *err);
