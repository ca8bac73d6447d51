#include "app/review/agents/backlog.h"

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/sceptic.h"
#include "app/review/context/record.h"
#include "base/thread.h"

struct backlog {
    const struct team *team;
    struct transcript *sceptic;
    struct candidates *unjudged;
};

static void judge_one(void *context, size_t index)
{
    const struct backlog *backlog = context;
    struct candidate *candidate = backlog->unjudged->items[index];
    candidate->part = change_part_with(backlog->team->change, candidate->path);
    sceptic_judge(backlog->team, backlog->sceptic, candidate);
}

void backlog_judge(const struct team *team, struct transcript *sceptic, struct candidates *unjudged,
                   struct report *report)
{
    if (unjudged->count == 0)
        return;
    const struct review *review = team->review;
    record_progress(review->record, "sceptic: judging what earlier reviews could not");

    /* The team's own change lacks the files that have been read before. */
    AUTO(change) change = change_new(review->diff, review->config, team_share(team, SHARE_DIFF));
    struct team with_whole_change = *team;
    with_whole_change.change = change;
    AUTO_FREE char *background =
        briefing_background(&with_whole_change, review->diff, &(struct report){0});
    with_whole_change.background = background;

    candidates_sort(unjudged);
    thread_for_each(unjudged->count, (size_t)team->model->options.concurrency, judge_one,
                    &(struct backlog){&with_whole_change, sceptic, unjudged});
    for (size_t i = 0; i < unjudged->count; i++) {
        const struct candidate *candidate = unjudged->items[i];
        if (candidate->confirmed)
            history_report_confirmed(candidate->fingerprint, report);
        else if (candidate->state == CANDIDATE_REJECTED)
            history_report_rejected(candidate->fingerprint, candidate_as_dropped(candidate),
                                    report);
    }
}
