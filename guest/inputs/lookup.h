/* lookup.h: follows a path as the kernel will for another process, and notes each part of the
 * checkout that it passes. */
#pragma once

#include <sys/types.h>

#include "guest/inputs/inputs.h"

struct checkout_watch {
    const char *root; /* absolute, and with no link in it */
    struct inputs *inputs;
};

/* `folder` is a descriptor of that thread, or AT_FDCWD. The `use` is that of the path's end. */
void lookup_follow(const struct checkout_watch *watch, pid_t thread, int folder, const char *path,
                   enum input_use use);
