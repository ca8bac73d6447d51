/* rights.h: the ids and the resource limits with which a jail's first program starts. */
#pragma once

#include <sys/types.h>

#include "sandbox/jail/jail.h"

struct jail_rights {
    uint32_t id; /* of the user and the group; 0 to stay as we are */
    bool joins_kvm_group;
    gid_t kvm_group;
    uint64_t file_bytes;
};

struct jail_rights jail_rights_choose(const struct jail_spec *spec);

/* The `prepare` of a process_spec, with a struct jail_rights as its context. */
const char *jail_rights_take(const void *context);
