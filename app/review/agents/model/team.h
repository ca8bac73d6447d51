/* team.h: what all the conversations of one review share.
 * The fields do not change once it is open, and any thread may use them. */
#pragma once

#include "app/review/agents/model/budget.h"
#include "app/review/agents/text/change.h"
#include "app/review/checks/evidence.h"

/* Percentages of the model's context. The rest is for the conversation. */
enum {
    SHARE_DIFF = 20,
    SHARE_EVIDENCE = 5,
    SHARE_GUIDANCE = 4,
    SHARE_RESULT = 5,
    SHARE_SMALL = 2,
};

struct team {
    const struct review *review;
    struct evidence *evidence;
    struct model_options options;
    struct llm *llm;
    struct budget *budget;
    struct change *change;
    char *background; /* everything about the pull request but its diff */
};

/* ERR_NOT_FOUND if no model is set. ERR_REFUSED, with the request's own
 * sentence, if the request says that none may be asked. The findings of the
 * report `so_far` are those that need not be reported again. */
MUST_USE bool team_open(const struct review *review, struct evidence *evidence,
                        const struct diff *scope, const struct report *so_far, struct team **out,
                        struct error *err);
void team_free(struct team *team);
DEFINE_CLEANUP(team)

static inline size_t team_share(const struct team *team, size_t percent)
{
    return model_options_share(&team->options, percent);
}

/* Adds `model` and `usage`. */
void team_report(const struct team *team, struct report *report);
