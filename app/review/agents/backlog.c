#include "app/review/agents/backlog.h"

#include "app/review/agents/sceptic.h"
#include "app/review/context/record.h"

void backlog_judge(const struct team *team, struct transcript *sceptic, struct candidates *unjudged,
                   struct report *report)
{
    if (unjudged->count == 0)
        return;
    record_progress(team->review->record, "sceptic: judging what earlier reviews could not");
    sceptic_judge(team, sceptic, unjudged);
    for (size_t i = 0; i < unjudged->count; i++) {
        const struct candidate *candidate = unjudged->items[i];
        if (candidate->confirmed) {
            AUTO_FINDING judged = candidate_as_finding(candidate, team->review->diff);
            history_report_confirmed(&judged, report);
        } else if (candidate->state != CANDIDATE_KEPT) {
            history_report_rejected(candidate->fingerprint, candidate_as_dropped(candidate),
                                    report);
        }
    }
}
