/* trace.h: runs a command, and notes every path that it and its descendants name.
 *
 * fanotify would show only the files that were there. A script also acts on one that is not,
 * so the system calls are watched: a seccomp filter stops those that take a path, for ptrace. */
#pragma once

#include "guest/inputs/lookup.h"

/* *status is as in a shell. What the command leaves running ends with this process. */
MUST_USE bool trace_command(const struct checkout_watch *watch, char **argv, int *status,
                            struct error *err);
