/* headline.h: what a report comes to. Only fields that the host sets count, so
 * nothing that a model or a guest writes can change it. */
#pragma once

#include "app/protocol/report.h"

enum outcome {
    OUTCOME_NOT_REVIEWED, /* the review could not run */
    OUTCOME_FAULTY,       /* a broken check, or a high regression */
    OUTCOME_INCOMPLETE,   /* a partial review, or a check with no clear result */
    OUTCOME_PASSED,
    OUTCOME_SKIPPED, /* the config wants no review */
    OUTCOME_WAITING, /* the config wants it later */
};

struct headline {
    enum outcome outcome;
    char title[256]; /* our own words and numbers, safe in Markdown */

    /* False for a clean change, which gets a check and no comment. */
    bool worth_a_comment;
    bool breaks_a_check;
};

struct headline headline_of(const struct report *report);

/* True if there was a review to show. */
bool outcome_is_review(enum outcome outcome);
