/* model.h: the model that a review may ask, and what it may spend on it.
 * The fields do not change once it is open, and any thread may use them. */
#pragma once

#include "app/review/agents/model/budget.h"
#include "app/review/context/review.h"

/* Percentages of the model's context. The rest is for the conversation. */
enum {
    SHARE_DIFF = 20,
    SHARE_EVIDENCE = 5,
    SHARE_GUIDANCE = 4,
    SHARE_RESULT = 5,
    SHARE_SMALL = 2,
};

struct model {
    struct record *record;
    struct model_options options;
    struct llm *llm;
    struct budget *budget;
};

/* ERR_NOT_FOUND if no model is set. ERR_REFUSED, with the request's own sentence, if
 * the request says that none may be asked. Each one that is opened has a budget of its own. */
MUST_USE bool model_open(const struct review *review, struct model **out, struct error *err);
void model_free(struct model *model);
DEFINE_CLEANUP(model)

/* Sets the report's `model` and `usage`. */
void model_report(const struct model *model, struct report *report);
