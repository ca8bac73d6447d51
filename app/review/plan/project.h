/* project.h: what one ecosystem's files say about one folder.
 * The detectors are pure functions of a tree. Their commands run in that folder. */
#pragma once

#include "app/review/config/config.h"
#include "app/review/plan/tree.h"
#include "sandbox/sandbox.h"

/* Where a detected setup expects requirements.py. */
#define REQUIREMENTS_SCRIPT GUEST_WORK "/requirements.py"

/* A version that the project asks for. */
struct pin {
    const char *tool;
    char *range;
    char *source; /* the file that says so */
};

struct project {
    const char *ecosystem;
    char *folder;
    struct strlist tools; /* programs that the image must have */
    struct pin *pins;
    size_t pin_count;
    char *setup; /* may be NULL */
    char *build; /* may be NULL */
    struct config_check *checks;
    size_t check_count;
    bool workspace; /* it installs the packages below it, tests or none */
    bool accessory; /* scripts beside C or C++, whose tests must run too */
};

void project_release(struct project *project);
void project_add_check(struct project *project, const char *name, const char *command);

/* An empty range pins nothing. `file` is in the project's folder. */
void project_pin(struct project *project, const char *tool, struct span range, const char *file);

/* Pins the first line of a file such as .nvmrc, if there is one. */
void project_pin_file(struct project *project, const struct tree *tree, const char *tool,
                      const char *file);

/* Each fills in a project whose `folder` is set, and is called only where the
 * folder has one of its manifests. False if that is no project after all. */
bool detect_node(const struct tree *tree, struct project *project);
bool detect_python(const struct tree *tree, struct project *project);
bool detect_go(const struct tree *tree, struct project *project);
bool detect_rust(const struct tree *tree, struct project *project);
bool detect_maven(const struct tree *tree, struct project *project);
bool detect_meson(const struct tree *tree, struct project *project);
bool detect_cmake(const struct tree *tree, struct project *project);
bool detect_configure(const struct tree *tree, struct project *project);
bool detect_make(const struct tree *tree, struct project *project);

/* Python tests with no manifest. */
bool detect_pytest(const struct tree *tree, struct project *project);
