/* watch.h: the thread that stays with a running VM. It carries the gateway's
 * streams, drains the console, and kills the VM at the end of its life, when it
 * breaks the rules, or when its drive fails. A call that is waiting then finds
 * its socket closed. */
#pragma once

#include "sandbox/vmm/backend.h"

struct watch;

/* Until watch_end(), the thread has the VMM's jail and `streams` to itself. */
MUST_USE bool watch_start(const struct vmm *vmm, const struct drive *drive,
                          struct vm_gateway gateway, int64_t ttl_ms, struct watch **out,
                          struct error *err);

/* Closes all streams, and ends the thread once the guest has done the same. Follow
 * it with watch_end(), which then waits for that. */
void watch_quiesce(struct watch *watch, struct deadline by);

/* Ends the thread. False, with the cause, if it had killed the VM. */
MUST_USE bool watch_end(struct watch *watch, struct error *err);

/* Returns after every call of the gateway's `serve` has. */
void watch_free(struct watch *watch);
