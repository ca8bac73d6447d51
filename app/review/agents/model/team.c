#include "app/review/agents/model/team.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"

bool team_open(const struct review *review, struct evidence *evidence, const struct diff *scope,
               const struct report *so_far, struct team **out, struct error *err)
{
    AUTO(team) team = xcalloc(1, sizeof *team);
    team->review = review;
    team->evidence = evidence;
    if (!model_open(review, &team->model, err))
        return false;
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
    model_free(team->model);
    free(team);
}
