/* detect.h: finds the projects in a repository. A pure function of its tree. */
#pragma once

#include "guest/plan/ecosystems/ecosystem.h"

struct detection {
    struct project *projects;
    size_t count;
    struct strlist passed_over; /* folders of other projects, which are not run */
};

/* AUTO_DETECTION found = {0}; */
#define AUTO_DETECTION __attribute__((cleanup(detection_release))) struct detection
void detection_release(struct detection *found);

/* A linter is a check too, but stands in for nobody's tests. */
bool project_runs_tests(const struct project *project);
bool detection_has_tests(const struct detection *found);

/* With `checks_given` the config names the checks, so subfolders are looked at
 * only if the root has no project, and only for their setup. */
void detect(const struct tree *tree, bool checks_given, struct detection *out);
