/* instance.h: the host's half of a VM: its slot, its files and its VMM. It reads nothing from
 * the sockets to the guest, which are for vm.c. One thread at a time. */
#pragma once

#include "sandbox/vm/internal.h"

/* Generous, since an emulated guest on a busy host must raise no false alarm. */
#define RESTORE_PATIENCE_MS (3 * MINUTE_MS)
#define BOOT_PATIENCE_MS (15 * MINUTE_MS)
#define SAVE_PATIENCE_MS (10 * MINUTE_MS)

struct instance;

/* As vm_start() and vm_boot(). The gateway is not used. */
MUST_USE bool instance_start(const struct snapshot *parent, const struct vm_options *options,
                             struct instance **out, struct error *err);
MUST_USE bool instance_boot(const struct snapshot *blank, int kernel, int initrd,
                            struct instance **out, struct error *err);
void instance_free(struct instance *instance);
DEFINE_CLEANUP(instance)

/* The sockets to the agent, which stay the instance's. The second is non-blocking. */
int instance_calls(const struct instance *instance);
int instance_streams(const struct instance *instance);

/* Fails if the guest's disk is unsound. */
MUST_USE bool instance_check(const struct instance *instance, struct error *err);

/* Ends the VMM once a socket has failed with `err`, and puts the cause in its place. Later calls
 * give the same. `was_waking` says that the agent never answered. Returns false. */
bool instance_end(struct instance *instance, bool was_waking, struct error *err);

/* The agent is asleep, and its streams are closed. Frees the instance, even on failure. */
MUST_USE bool instance_save(struct instance *instance, struct snapshot **out, struct error *err);
