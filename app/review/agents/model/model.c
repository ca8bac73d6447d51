#include "app/review/agents/model/model.h"
#include "app/review/context/monitor.h"

#include <stdlib.h>

bool model_open(const struct review *review, struct model **out, struct error *err)
{
    const struct review_request *request = review->request;
    AUTO(model) model = xcalloc(1, sizeof *model);
    model->record = review->record;
    if (!monitor_check_model(review, err) ||
        !model_options_read_public(review->settings, &model->options, err))
        return false;
    model->options.llm.relay = &review->links[LINK_MODEL];
    if (model->options.llm.model == NULL)
        return error_set(err, ERR_NOT_FOUND, "no model is set: see GLOVEBOX_LLM_PROVIDER");
    if (request->evidence_only != NULL)
        return error_set(err, ERR_REFUSED, "%s", request->evidence_only);

    int64_t daily_tokens = request->has_token_budget ? request->token_budget : INT64_MAX;
    model->llm = llm_new(&model->options.llm);
    model->budget = budget_new(&model->options, daily_tokens, review->by);
    *out = TAKE(model);
    return true;
}

void model_free(struct model *model)
{
    if (model == NULL)
        return;
    budget_free(model->budget);
    llm_free(model->llm);
    model_options_release(&model->options);
    free(model);
}

void model_report(const struct model *model, struct report *report)
{
    const struct llm_options *llm = &model->options.llm;
    report->model = budget_used_fallback(model->budget)
                        ? xasprintf("%s, then %s", llm->model, llm->fallback_model)
                        : xstrdup(llm->model);
    report->usage = budget_usage(model->budget);
}
