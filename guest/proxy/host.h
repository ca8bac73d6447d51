/* host.h: the proxy's connections to the gateway. The host ends each of them,
 * by an answer or with the VM, so nothing here needs a deadline. */
#pragma once

#include "sandbox/wire/egress.h"

/* A new connection, or -1. */
int host_connect(void);

/* Tells the host of a lookup. True if the name should lead to the proxy. */
bool host_resolves(struct span name);
