/* roles.h: the agents of a review, and which ground each has on a part of the change. */
#pragma once

#include "app/review/agents/model/transcript.h"
#include "app/review/agents/text/change.h"

struct reviewer {
    const char *name;
    const struct built_in_role *role; /* NULL for one of the repository's own */
    struct span prompt;
    unsigned kinds; /* of file that it reads and answers for */
    struct transcript *transcript;
};

struct reviewers {
    struct reviewer *items;
    size_t count;
    bool were_named; /* by a maintainer, who then wants them on a small change too, and no more */
};

#define AUTO_REVIEWERS __attribute__((cleanup(reviewers_release))) struct reviewers
void reviewers_release(struct reviewers *reviewers);

/* False if there is no prompt and no built-in agent of that name. It borrows both strings. */
bool reviewers_add(struct reviewers *reviewers, const char *name, const char *prompt);

bool roles_has_work(const struct reviewers *all, const struct reviewer *agent,
                    const struct change *change, struct part part);

/* Whether it is given the guide for contributors. */
bool roles_has_conventions(const struct reviewers *all, const struct reviewer *agent,
                           const struct change *change, struct part part);

/* Whether it must hear of remarkable evidence before it may finish. */
bool roles_needs_evidence(const struct reviewer *agent);

/* Adds the agent's role, with any ground that falls to it because another is not there. */
void roles_describe(const struct reviewers *all, const struct reviewer *agent,
                    const struct change *change, struct part part, struct buf *out);
