/* services.h: the databases that a plan can start. */
#pragma once

#include "guest/plan/ecosystems/ecosystem.h"

struct service_kind {
    const char *tool;
    const char *images; /* a pattern for the names of its container images */
    const char *port;

    /* The variables by which such an image is given a user, a password and a database. */
    const char *variables[4];
};

/* By a container image's name without its tag, or by its toolchain's name; or NULL. */
const struct service_kind *service_of_image(const char *image);
const struct service_kind *service_of_tool(const char *tool);

/* The command that starts it, for the caller to free. `env` is the container's, and may be NULL. */
NONNULL_RESULT char *service_command(const struct service_kind *kind, const char *port,
                                     const json_t *env);
