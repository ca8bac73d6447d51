/* readiness.h: whether a repository's default branch builds, and if not, why and what to do. */
#pragma once

#include <stdio.h>

#include "app/protocol/report.h"

/* docs/operators/rollout.md describes each. */
enum readiness_status {
    READINESS_UNTRIED,
    READINESS_READY,
    READINESS_PARTLY,
    READINESS_RED,
    READINESS_NO_BUILD,
    READINESS_NO_CHECKS,
    READINESS_ERROR,
    READINESS_EMPTY,
    READINESS_ARCHIVED,
    READINESS_SUSPENDED,
    READINESS_UNSERVED,
    READINESS_COUNT,
};

/* Its text is a repository's: escape it. Each pointer may be NULL. */
struct readiness {
    enum readiness_status status;
    char *why;
    char *output; /* the end of what the first thing to fail printed */
    char *commit;
    char *run_id;  /* if a review showed it */
    int64_t at_ms; /* Unix time, or 0 */
};

#define AUTO_READINESS __attribute__((cleanup(readiness_release))) struct readiness
void readiness_release(struct readiness *readiness);

/* These set `status`, `why` and `output`: from a plan that was tried, and from what a review
 * saw on base. The second leaves it untried if that was nothing. */
void readiness_of_plan(const struct plan *plan, struct readiness *out);
void readiness_of_review(const struct report *report, struct readiness *out);

/* Whether its pull requests would get no evidence. */
bool readiness_is_bad(const struct readiness *readiness);

NONNULL_RESULT json_t *readiness_to_json(const char *repository, const struct readiness *readiness);
void readiness_print(const char *repository, int width, const struct readiness *readiness,
                     FILE *to);
NONNULL_RESULT const char *readiness_name(enum readiness_status status);

/* A try is remembered in the data folder, without its output. Loading leaves *out alone if there
 * is none that can be read. */
MUST_USE bool readiness_save(const char *data_dir, int64_t repository_id,
                             const struct readiness *readiness, struct error *err);
void readiness_load(const char *data_dir, int64_t repository_id, struct readiness *out);
