/* egress.h: the names that head tried to reach, against those that base did. */
#pragma once

#include "app/review/checks/sides.h"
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

/* Appends a finding for each repository that head's install or its submodules come from, and
 * base's do not. One that was refused has its finding from egress_compare(). */
void egress_point_out_sources(const struct review *review, const struct prepared *head,
                              const struct prepared *base, struct report *report);
