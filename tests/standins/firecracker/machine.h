/* machine.h: the VM behind the stand-in for Firecracker's API.
 * Each function returns NULL, or the fault to answer with. */
#pragma once

#include "base/json.h"

struct machine_call {
    const char *id; /* what follows the route in the path */
    const json_t *body;
};

const char *machine_configure(struct machine_call call);
const char *machine_configure_cpu(struct machine_call call);
const char *machine_set_boot_source(struct machine_call call);
const char *machine_add_drive(struct machine_call call);
const char *machine_add_vsock(struct machine_call call);
const char *machine_limit_serial(struct machine_call call);
const char *machine_act(struct machine_call call);
const char *machine_set_state(struct machine_call call);
const char *machine_save(struct machine_call call);
const char *machine_load(struct machine_call call);

/* Ends the process if it cannot. */
int listen_at(const char *path);
