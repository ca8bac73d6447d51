/* reports.h: copies of the JUnit reports that a check writes, so that a second run
 * cannot overwrite the first one's. It lasts until the exit. */
#pragma once

#include "guest/results/list/table.h"
#include "guest/results/spool.h"

struct reports {
    struct spool spool;
    struct report_copy **copies;
    size_t count;
    struct table by_inode, by_path;
};

enum report_sighting {
    SIGHTING_OLD,     /* it was there before the check: committed, or stale */
    SIGHTING_FOUND,   /* by a scan, or moved into place */
    SIGHTING_WRITTEN, /* just closed, so it may differ though its size and time do not */
};

void reports_init(struct reports *reports);

/* Copies the file if it is a report, and a version that is not yet held. */
void reports_note(struct reports *reports, const char *path, enum report_sighting sighting);

/* The reports in order of path and then of time. The caller frees the array. */
NONNULL_RESULT struct span *reports_list(struct reports *reports);
