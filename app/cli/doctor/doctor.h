/* doctor.h: the checks of `glovebox doctor`. Each prints its own lines. */
#pragma once

#include "app/settings/settings.h"

#define DOCTOR_NAMESPACE_REMEDY                                                                   \
    "Allow user namespaces: sysctl user.max_user_namespaces must be above 0, and "                \
    "kernel.unprivileged_userns_clone 1. On Ubuntu, load the AppArmor profile that is installed " \
    "with glovebox, or set kernel.apparmor_restrict_unprivileged_userns to 0. A container must "  \
    "allow them too."

struct doctor {
    const struct settings *settings;
    unsigned failures;
    unsigned warnings;
};

PRINTF(2, 3) void doctor_pass(const char *subject, const char *fmt, ...);
void doctor_warn(struct doctor *d, const char *subject, const char *detail, const char *remedy);

/* Returns false, to end a chain of checks that depend on each other. */
bool doctor_fail(struct doctor *d, const char *subject, const char *detail, const char *remedy);

/* Call these two first, with no thread running. The second may go on in a new process. */
void doctor_check_processes(struct doctor *d, bool web, bool worker);
void doctor_check_sandbox(struct doctor *d);

/* For the second, once it has the right to mount. */
void doctor_check_review(struct doctor *d);

void doctor_check_settings(struct doctor *d);
void doctor_check_web(struct doctor *d);
void doctor_check_database(struct doctor *d);
void doctor_check_app(struct doctor *d);
void doctor_check_model(struct doctor *d);
