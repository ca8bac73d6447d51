/* confine.h: a process that gives up all but the descriptors which it has open.
 *
 * It gets its own user, mount, PID, network, IPC, UTS and cgroup namespaces, an empty
 * root, no capabilities and a list of system calls. What more it needs from the host, it
 * asks of another process. docs/developers/confinement.md has the details. */
#pragma once

#include "app/confine/filter.h"
#include "app/confine/view.h"

/* Call it with no thread running, and once every library has read its files.
 *
 * A PID namespace takes a new process, so this returns in a child. The caller stays behind,
 * confined too and with no descriptor, and passes SIGTERM, SIGINT and SIGHUP on. It ends once
 * all its children have, with the first status that is not 0, and if any fails it kills the
 * confined one. The kernel drops a signal that the child neither catches nor blocks.
 *
 * After a failure the process is partly confined, and must end. */
MUST_USE bool confine(const struct confine_filter *filter, struct error *err);

/* Checks that the host allows all that, by confining a child. No thread may be running. */
MUST_USE bool confine_try(const struct confine_filter *filter, struct error *err);

/* Both, with a view in place of the empty root. That takes the right to mount, which
 * sandbox_contain() gives. */
MUST_USE bool confine_in_view(const struct confine_view *view, const struct confine_filter *filter,
                              struct error *err);
MUST_USE bool confine_try_in_view(const struct confine_view *view,
                                  const struct confine_filter *filter, struct error *err);
