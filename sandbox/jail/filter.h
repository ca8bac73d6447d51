/* filter.h: the system calls that a confined VMM may make. */
#pragma once

#include "base/base.h"

/* A file that holds the seccomp program, as bubblewrap takes it. */
MUST_USE bool jail_filter_open(int *out, struct error *err);
