/* project.h: what one ecosystem's files say about one folder. Its commands run in that folder. */
#pragma once

#include "guest/plan/files/tree.h"

/* A version that the project asks for. */
struct pin {
    char *tool;
    char *range;
    char *source; /* the file that says so */
};

/* Of several for one tool, the first counts. */
struct pins {
    struct pin *items;
    size_t count;
};

/* An empty range pins nothing. */
void pins_add(struct pins *pins, const char *tool, struct span range, const char *source);
const struct pin *pins_find(const struct pins *pins, const char *tool);
void pins_release(struct pins *pins);

struct project_check {
    char *name;
    char *command;
};

struct project {
    const struct project_kind *ecosystem;
    char *folder;
    char *source;            /* its manifest */
    struct strlist programs; /* that its commands need */
    struct strlist packages; /* system libraries, by conda-forge's names */
    struct strlist notes;
    struct pins pins;
    char *setup; /* may be NULL */
    char *build; /* may be NULL */
    struct project_check *checks;
    size_t check_count;
    bool workspace;    /* it installs the packages below it, tests or none */
    bool stands_alone; /* its commands stop at the next project of its kind */
    bool accessory;    /* scripts beside C or C++, whose tests must run too */
};

void project_release(struct project *project);
void project_add_check(struct project *project, const char *name, const char *command);

/* `file` is in the project's folder. */
void project_pin(struct project *project, const char *tool, struct span range, const char *file);
void project_pin_at_least(struct project *project, const char *tool, struct span version,
                          const char *file);
