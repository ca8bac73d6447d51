/* team.h: what all the conversations of one review share.
 * The fields do not change once it is open, and any thread may use them. */
#pragma once

#include "app/review/agents/model/model.h"
#include "app/review/agents/text/change.h"
#include "app/review/agents/text/functions.h"
#include "app/review/checks/evidence.h"

struct team {
    const struct review *review;
    struct evidence *evidence;
    struct model *model;
    struct diff *wide;     /* the whole change with much context; may be NULL */
    struct widened *shown; /* the files to read, with their changed functions whole */
    struct change *change; /* of those */
    struct callers *callers;
    bool has_evidence; /* in the background; else it was still being gathered */
    char *background;  /* everything about the pull request but its diff */
    char *conventions; /* the guide for contributors, which not every agent needs */
};

/* It fails as model_open() does. The findings of the report `so_far` are those that
 * need not be reported again. */
MUST_USE bool team_open(const struct review *review, struct evidence *evidence,
                        const struct diff *scope, const struct report *so_far, struct team **out,
                        struct error *err);
void team_free(struct team *team);
DEFINE_CLEANUP(team)

static inline size_t team_share(const struct team *team, size_t percent)
{
    return model_options_share(&team->model->options, percent);
}
