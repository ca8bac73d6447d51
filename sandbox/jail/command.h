/* command.h: the command line that builds a jail. */
#pragma once

#include "base/strlist.h"
#include "sandbox/jail/jail.h"

#define JAIL_FOLDER "/vmm"

/* The descriptors that the command expects, after those of the spec. */
enum {
    JAIL_PROGRAM_FD = JAIL_FIRST_FD + JAIL_MAX_FDS,
    JAIL_FILTER_FD,
    JAIL_INFO_FD,  /* bubblewrap writes the VMM's process id here */
    JAIL_BLOCK_FD, /* and starts the VMM once this ends, and closes it */
    JAIL_FD_COUNT,
};

/* True if the program is run through JAIL_PROGRAM_FD, and not by its path. */
bool jail_command_needs_program_fd(const struct jail_spec *spec);

MUST_USE bool jail_command_build(const struct jail_spec *spec, struct strlist *argv,
                                 struct error *err);
