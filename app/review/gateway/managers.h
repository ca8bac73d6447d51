/* managers.h: asks package managers where their registries are, so that this
 * program need not know. The host's are asked first, and the image's about the
 * rest. Answers are remembered in files: the host's briefly, the image's for as
 * long as its template lasts. */
#pragma once

#include "app/review/gateway/config.h"
#include "sandbox/sandbox.h"

enum manager {
    MANAGER_NPM,
    MANAGER_YARN,
    MANAGER_PIP,
    MANAGER_GO,
    MANAGER_GO_SUMS, /* the checksum database */
    MANAGER_CARGO,
    MANAGER_MAVEN,
    MANAGER_COUNT,
};

/* Prefixes, or NULL where nobody knows. */
struct manager_answers {
    char *usual[MANAGER_COUNT];      /* what a guest's tool will ask for */
    char *configured[MANAGER_COUNT]; /* what this host's tool is set to use */
    char *conda;                     /* see conda.h */
};

#define AUTO_MANAGER_ANSWERS \
    __attribute__((cleanup(manager_answers_release))) struct manager_answers
void manager_answers_release(struct manager_answers *answers);

enum ecosystem manager_ecosystem(enum manager manager);

/* Without a template, only the host is asked. */
MUST_USE bool managers_ask(const char *folder, struct snapshot *template,
                           const struct vm_options *options, struct manager_answers *out,
                           struct error *err);
