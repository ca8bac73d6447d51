/* watch.h: finds the XML files that are written under a folder, outside .git and
 * node_modules. It lasts until the exit. */
#pragma once

#include "guest/results/reports.h"

struct folder_watch {
    int fd; /* readable when watch_read() has work; -1 if only the scan finds files */
    const char *root;
    struct table folders; /* paths, by watch descriptor */
    struct reports *reports;
};

void watch_start(struct folder_watch *watch, const char *root, struct reports *reports);

void watch_read(struct folder_watch *watch);

/* Scans for what the watch missed. */
void watch_finish(struct folder_watch *watch);
