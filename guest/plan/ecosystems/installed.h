/* installed.h: what the image already has. */
#pragma once

#include "guest/plan/ecosystems/ecosystem.h"

struct installed {
    /* A program in PATH, or a file by its absolute path. */
    bool (*has)(const char *name);

    /* Empty if it is missing or will not say. It lives as long as the program. */
    struct span (*version)(const struct toolchain *tool);
};
