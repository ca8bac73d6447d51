/* egress.h: the names that head tried to reach, against those that base did. */
#pragma once

#include "app/review/checks/tally.h"
#include "app/review/repo/diff.h"

/* A step or a check, on both sides. */
struct egress_source {
    const char *name;
    bool is_step;
    const struct tally *head, *base;
};

/* Appends to the report's `refused_egress` and `findings`. A name is a finding only if
 * base ran the same command, and nothing there tried it. */
void egress_compare(const struct egress_source *sources, size_t count, const struct diff *diff,
                    struct report *report);
