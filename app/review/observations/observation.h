/* observation.h: a finding that the host made by itself, with no model. */
#pragma once

#include "app/review/repo/diff.h"

struct observation {
    const char *kind; /* with `subject`, what the fingerprint is made of */
    const char *subject;
    const char *path; /* may be NULL */
    uint32_t line;    /* 0 for none */
    enum severity severity;
    const char *title;
    const char *body;
};

/* Appends it to the report's findings. */
void observation_add(struct report *report, const struct diff *diff,
                     const struct observation *observation);
