#include "app/review/agents/model/team.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/model/callers.h"
#include "app/review/agents/model/guidance.h"
#include "app/review/repo/reader.h"

/* A larger change is shown as GitHub shows it. */
#define WIDENED_MAX_CHANGED_LINES 5000

/* Every turn of every agent pays for context, so it may add only this, or half of the change. */
#define CONTEXT_ALLOWANCE_LINES 200

static size_t count_changed_code(const struct diff *scope)
{
    size_t lines = 0;
    for (size_t i = 0; i < scope->file_count; i++) {
        const struct diff_file *file = &scope->files[i];
        lines += file_kind_of(file) == FILE_CODE ? file->additions + file->deletions : 0;
    }
    return lines;
}

static bool has_more_to_show(const struct diff *scope)
{
    for (size_t i = 0; i < scope->file_count; i++) {
        const struct diff_file *file = &scope->files[i];
        if (file->status != DIFF_ADDED && file->status != DIFF_DELETED &&
            file_kind_of(file) == FILE_CODE)
            return true;
    }
    return false;
}

static void show(struct team *team, const struct diff *scope, const struct diff *wide,
                 size_t max_lines)
{
    change_free(team->change);
    widened_free(team->shown);
    team->shown = widened_new(scope, wide, max_lines);
    team->change =
        change_new(&team->shown->diff, team->review->config, team_share(team, SHARE_DIFF));
}

/* With the longest blocks that stay within the allowance, and cost no further part. */
static void choose_context(struct team *team, const struct diff *scope)
{
    const struct review *review = team->review;
    size_t changed = count_changed_code(scope);
    struct error ignored = {0};
    show(team, scope, NULL, 0);
    if (changed > WIDENED_MAX_CHANGED_LINES || !has_more_to_show(scope))
        return;
    if (!reader_wide_diff(review->reader, review->commits[SIDE_BASE], review->commits[SIDE_HEAD],
                          FUNCTIONS_MAX_LINES, &team->wide, &ignored))
        return;

    size_t parts = team->change->part_count;
    for (size_t max_lines = FUNCTIONS_MAX_LINES; max_lines > 0; max_lines /= 2) {
        show(team, scope, team->wide, max_lines);
        if (team->change->part_count <= parts &&
            team->shown->added_lines <= MAX_OF(CONTEXT_ALLOWANCE_LINES, changed / 2))
            return;
    }
    show(team, scope, NULL, 0);
}

bool team_open(const struct review *review, struct evidence *evidence, const struct diff *scope,
               const struct report *so_far, struct team **out, struct error *err)
{
    AUTO(team) team = xcalloc(1, sizeof *team);
    team->review = review;
    team->evidence = evidence;
    if (!model_open(review, &team->model, err))
        return false;
    budget_await(team->model->budget, evidence);
    choose_context(team, scope);
    team->callers = callers_find(review, &team->shown->diff, team->wide);
    team->has_evidence = evidence_settled_ms(evidence) > EVIDENCE_PENDING;
    team->background = briefing_background(team, scope, so_far);
    team->conventions = guidance_for_contributors(team);
    *out = TAKE(team);
    return true;
}

void team_free(struct team *team)
{
    if (team == NULL)
        return;
    free(team->background);
    free(team->conventions);
    callers_free(team->callers);
    change_free(team->change);
    widened_free(team->shown);
    diff_free(team->wide);
    model_free(team->model);
    free(team);
}
