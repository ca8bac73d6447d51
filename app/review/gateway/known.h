/* known.h: the registries whose package managers no image has, and so cannot be asked. */
#pragma once

#include "app/review/gateway/config.h"

struct known_registry {
    enum ecosystem ecosystem;
    const char *usual; /* an ecosystem's first is its upstream, unless a setting names one */

    /* Prefixes that it may redirect to, up to a NULL. A guest cannot ask for them itself. */
    const char *const *storage;
};

/* Up to a row whose `usual` is NULL. */
extern const struct known_registry known_registries[];
