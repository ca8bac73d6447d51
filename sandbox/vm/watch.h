/* watch.h: the thread that stays with a running VMM. It drains the console, and kills the
 * VMM at the end of its life, or when its drive fails. Whoever talks to the guest then
 * finds the sockets closed. */
#pragma once

#include "sandbox/vmm/backend.h"

struct watch;

/* Until watch_end(), the thread has the VMM's jail to itself. */
MUST_USE bool watch_start(const struct vmm *vmm, const struct drive *drive, int64_t ttl_ms,
                          struct watch **out, struct error *err);

/* Ends the thread. False, with the cause, if the VMM had ended or was killed. */
MUST_USE bool watch_end(struct watch *watch, struct error *err);
void watch_free(struct watch *watch);
