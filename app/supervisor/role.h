/* role.h: the processes of the service, and how each is started.
 *
 * A role is this program, executed afresh with no GLOVEBOX_ variable. Its own
 * settings, and no others, come down a channel. So what it must not know is in
 * neither its memory nor its environment. */
#pragma once

#include <signal.h>

#include "app/settings/settings.h"

/* The hidden command that runs one, with the role's name as its argument. */
#define ROLE_COMMAND "serve-role"
#define ROLE_NOT_BY_HAND ROLE_COMMAND " is for `glovebox serve` to run"

/* The exit status of a role that cannot start, having printed why. */
#define ROLE_CANNOT_START 2

#define ROLE_WEB "web"
#define ROLE_WORKER "worker"
#define ROLE_SIGNER "signer"
#define ROLE_STATUS "status" /* health and metrics for a worker on its own */

#define ROLE_STARTUP_MAX_BYTES (4 * MIB)

/* The last is a link between the worker and the signer. */
enum { ROLE_CHANNEL_FD = 3, ROLE_LINK_FD, ROLE_SIGNER_FD };

enum role_frame {
    /* Down: {"settings": {...}, "supervised": bool, "linked": bool}. A role that is
     * not supervised gets nothing more. A linked one has a worker_link's descriptor. */
    ROLE_STARTUP,
    ROLE_READY, /* up; a role that cannot start prints why, and exits instead */
    ROLE_GO,    /* down, once every role is ready. The signer starts without */
};

/* Appends the body of ROLE_STARTUP. */
void role_add_startup(struct buf *out, const char *role, const struct settings *settings,
                      bool supervised, bool linked);

/* SIGTERM, SIGINT and SIGHUP wait until someone is ready for them. Returns the three. */
sigset_t role_block_signals(void);

/* Prints the one line, and returns ROLE_CANNOT_START. */
int role_cannot_start(const struct error *why);

/* Runs in the new process. Returns the exit status. */
int role_main(const char *role);
