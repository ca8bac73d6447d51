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

struct panel {
    const struct review *review;
    struct evidence *evidence;
    struct model_options options;
    struct llm *llm;
    struct budget *budget;
    struct change *change;
    char *background; /* everything about the pull request but its diff */
};

/* ERR_NOT_FOUND if no model is set. ERR_REFUSED, with the request's own
 * sentence, if the request says that none may be asked. `earlier` is the
 * findings that are not to be reported again, or NULL. */
MUST_USE bool panel_open(const struct review *review, struct evidence *evidence,
                         const struct diff *scope, const json_t *earlier, struct panel **out,
                         struct error *err);
void panel_free(struct panel *panel);
DEFINE_CLEANUP(panel)

static inline size_t panel_share(const struct panel *panel, size_t percent)
{
    return model_options_share(&panel->options, percent);
}

/* Adds `model` and `usage`. */
void panel_report(const struct panel *panel, json_t *report);
