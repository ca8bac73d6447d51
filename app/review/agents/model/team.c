#include "app/review/agents/model/team.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"

bool team_open(const struct review *review, struct evidence *evidence, const struct diff *scope,
               const json_t *earlier, struct team **out, struct error *err)
{
    AUTO(team) team = xcalloc(1, sizeof *team);
    team->review = review;
    team->evidence = evidence;
    if (!model_options_read(review->settings, &team->options, err))
        return false;
    if (team->options.llm.model == NULL)
        return error_set(err, ERR_NOT_FOUND, "no model is set: see GLOVEBOX_LLM_PROVIDER");
    const char *ban = json_str_at(review->request, "evidence_only");
    if (ban != NULL)
        return error_set(err, ERR_REFUSED, "%s", ban);

    team->llm = llm_new(&team->options.llm);
    team->budget = budget_new(&team->options,
                              json_int_at(review->request, "token_budget", INT64_MAX), review->by);
    team->change = change_new(scope, review->config, team_share(team, SHARE_DIFF));
    team->background = briefing_background(team, scope, earlier);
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

void team_report(const struct team *team, json_t *report)
{
    json_put_str(report, "model", team->options.llm.model);
    json_put(report, "usage", budget_usage(team->budget));
}
