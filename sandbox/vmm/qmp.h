/* qmp.h: QEMU's control protocol. A QEMU may have been taken over by its guest,
 * so its messages are capped like the guest's. */
#pragma once

#include "base/deadline.h"

/* Sends one command, given as JSON, and waits for its answer. `fd_to_pass` goes
 * with it unless it is negative. */
MUST_USE bool qmp_call(int socket, const char *command, int fd_to_pass, struct deadline by,
                       struct error *err);

/* Sends a command that starts a migration, and waits until that has completed. */
MUST_USE bool qmp_migrate(int socket, const char *command, struct deadline by, struct error *err);
