#include "app/review/agents/model/team.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"

bool panel_open(const struct review *review, struct evidence *evidence, const struct diff *scope,
                const json_t *earlier, struct panel **out, struct error *err)
{
    AUTO(panel) panel = xcalloc(1, sizeof *panel);
    panel->review = review;
    panel->evidence = evidence;
    if (!model_options_read(review->settings, &panel->options, err))
        return false;
    if (panel->options.llm.model == NULL)
        return error_set(err, ERR_NOT_FOUND, "no model is set: see GLOVEBOX_LLM_PROVIDER");
    const char *ban = json_str_at(review->request, "evidence_only");
    if (ban != NULL)
        return error_set(err, ERR_REFUSED, "%s", ban);

    panel->llm = llm_new(&panel->options.llm);
    panel->budget = budget_new(&panel->options,
                               json_int_at(review->request, "token_budget", INT64_MAX), review->by);
    panel->change = change_new(scope, review->config, panel_share(panel, SHARE_DIFF));
    panel->background = briefing_background(panel, scope, earlier);
    *out = TAKE(panel);
    return true;
}

void panel_free(struct panel *panel)
{
    if (panel == NULL)
        return;
    free(panel->background);
    change_free(panel->change);
    budget_free(panel->budget);
    llm_free(panel->llm);
    model_options_release(&panel->options);
    free(panel);
}

void panel_report(const struct panel *panel, json_t *report)
{
    json_put_str(report, "model", panel->options.llm.model);
    json_put(report, "usage", budget_usage(panel->budget));
}
