/* diagnose.h: whether the App is set up as glovebox needs it. */
#pragma once

#include "app/settings/settings.h"

enum github_health { GITHUB_HEALTHY, GITHUB_WARNING, GITHUB_BROKEN };

/* Plain lines of text, valid during the callback. */
struct github_diagnosis {
    const char *subject; /* "App key", "App permissions", ... */
    enum github_health health;
    const char *detail;
    const char *remedy; /* NULL when healthy */
};

typedef void github_diagnosis_fn(void *context, const struct github_diagnosis *diagnosis);

/* Checks the settings, key, permissions, events and installations, and calls
 * `show` for each. Stops after a failure that the rest depend on. */
void github_diagnose(const struct settings *settings, github_diagnosis_fn *show, void *context);
