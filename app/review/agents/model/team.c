#include "app/review/agents/model/team.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"

bool team_open(const struct review *review, struct evidence *evidence, const struct diff *scope,
               const struct report *so_far, struct team **out, struct error *err)
{
    AUTO(team) team = xcalloc(1, sizeof *team);
    team->review = review;
    team->evidence = evidence;
    if (!model_options_read(review->settings, &team->options, err))
        return false;
    if (team->options.llm.model == NULL)
        return error_set(err, ERR_NOT_FOUND, "no model is set: see GLOVEBOX_LLM_PROVIDER");
    const char *ban = review->request->evidence_only;
    if (ban != NULL)
        return error_set(err, ERR_REFUSED, "%s", ban);

    team->llm = llm_new(&team->options.llm);
    team->budget = budget_new(
        &team->options,
        review->request->has_token_budget ? review->request->token_budget : INT64_MAX, review->by);
    team->change = change_new(scope, review->config, team_share(team, SHARE_DIFF));
    team->background = briefing_background(team, scope, so_far);
    *out = TAKE(team);
    return true;
}

void team_free(struct team *team)
{
    if (team == NULL)
        return;
    free(team->background);
    change_free(team->change);
    budget_free(team->budget);
    llm_free(team->llm);
    model_options_release(&team->options);
    free(team);
}

void team_report(const struct team *team, struct report *report)
{
    report->model = xstrdup(team->options.llm.model);
    report->usage = budget_usage(team->budget);
}
