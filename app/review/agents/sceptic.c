#include "app/review/agents/sceptic.h"

#include <stdlib.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/reporting.h"
#include "app/review/agents/sitting.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/thread.h"

struct judging_round {
    struct transcript *transcript;
    const char *briefing;
    struct sitting *sittings;
    size_t count;
};

static bool drop_as_duplicate(const struct sitting *sitting, size_t index, const json_t *arguments,
                              struct error *err)
{
    struct candidate *const *items = sitting->candidates->items;
    int64_t number = json_int_at(arguments, "same_as", 0);
    if (number < 1 || (size_t)number > index || !sitting->standing[number - 1])
        return error_set(
            err, ERR_INVALID,
            "`same_as` must be the number of a finding that is listed as ahead of this one");
    candidate_drop_for(items[index], items[number - 1]);
    return true;
}

static bool take_verdict(const struct sitting *sitting, size_t index, const json_t *arguments,
                         struct error *err)
{
    struct candidate *candidate = sitting->candidates->items[index];
    struct span reason = span_trim(json_span_at(arguments, "reason"));
    if (reason.len == 0)
        return error_set(err, ERR_INVALID, "`reason` is empty");
    if (json_is_at(arguments, "verdict", "duplicate"))
        return drop_as_duplicate(sitting, index, arguments, err);
    if (json_is_at(arguments, "verdict", "rejected")) {
        candidate_drop(candidate, CANDIDATE_REJECTED, reason);
        return true;
    }
    candidate->confirmed = true;
    candidate_lower(candidate, candidate_read_severity(arguments, SEVERITY_HIGH));
    if (json_is_at(arguments, "verdict", "arguable"))
        candidate_set_arguable(candidate, reason);
    if (json_true_at(arguments, "discard_reproducer"))
        candidate_discard_reproducer(candidate);
    return true;
}

bool sceptic_judge_finding(const struct tool_call *call, struct error *err)
{
    struct sitting *sitting = call->context;
    size_t number = (size_t)json_int_at(call->arguments, "finding", 0);
    /* A model that does not keep several apart gets them one by one. */
    if (sitting->count > 1 && number == 0) {
        buf_add_str(call->out, "That names no finding, so each will be judged alone.");
        return true;
    }
    size_t seat = 0;
    while (sitting->count > 1 && seat < sitting->count && sitting->indices[seat] + 1 != number)
        seat++;
    if (seat == sitting->count || sitting->judged[seat])
        return error_set(err, ERR_INVALID, "finding %zu does not await your verdict", number);
    if (!take_verdict(sitting, sitting->indices[seat], call->arguments, err))
        return false;
    sitting->judged[seat] = true;
    buf_add_str(call->out, "Recorded.");
    for (size_t i = 0; i < sitting->count; i++) {
        if (sitting->judged[i])
            continue;
        buf_addf(call->out, "%s %zu",
                 *call->goes_on ? "," : " Still to judge:", sitting->indices[i] + 1);
        *call->goes_on = true;
    }
    return true;
}

static bool ask(const struct judging_round *round, struct sitting *sitting, struct error *err)
{
    AUTO_FREE char *task = sitting_describe(sitting);
    struct conversation_spec spec = {
        .transcript = round->transcript,
        .may_use_reserve = true,
        .briefing = span_of(round->briefing),
        .task = span_of(task),
        .tools = agent_tools,
        .role = ROLE_SCEPTIC,
        .context = sitting,
    };
    return workbench_converse(sitting->team, "sceptic", spec, NULL, err);
}

static void judge_alone(const struct judging_round *round, const struct sitting *from, size_t index)
{
    const struct team *team = from->team;
    struct sitting alone = {team, from->candidates, from->standing, {index}, .count = 1};
    struct error err = {0};
    bool judged = ask(round, &alone, &err);
    transcript_end(round->transcript, judged ? NULL : &err);
    if (!judged)
        record_skipped(
            team->review->record,
            "The sceptic could not judge every finding, so some wait for the next review: %s.",
            err.message);
}

static void hold_sitting(void *context, size_t index)
{
    const struct judging_round *round = context;
    struct sitting *sitting = &round->sittings[index];
    struct error ignored = {0};
    if (sitting->count > 1 && ask(round, sitting, &ignored))
        transcript_end(round->transcript, NULL);
    for (size_t seat = 0; seat < sitting->count; seat++) {
        if (!sitting->judged[seat])
            judge_alone(round, sitting, sitting->indices[seat]);
    }
}

/* Its script was spared for a twin's, which has since been dropped. */
static bool awaits_its_runs(const struct candidate *candidate)
{
    return candidate->reproducer != NULL && candidate->proof.reason == NULL;
}

/* Findings share a conversation, so that the code is read once, and duplicates meet. */
static void seat_pending(struct judging_round *round, const struct sitting *empty)
{
    struct sitting *sitting = NULL;
    for (size_t i = 0; i < empty->candidates->count; i++) {
        struct candidate *candidate = empty->candidates->items[i];
        if (candidate->state != CANDIDATE_PENDING)
            continue;
        candidate->state = CANDIDATE_KEPT;
        if (awaits_its_runs(candidate))
            reporting_prove(empty->team, candidate);
        if (candidate->state != CANDIDATE_KEPT || candidate->proof.unfinished)
            continue;
        if (sitting == NULL || sitting->count == SITTING_MAX_FINDINGS) {
            sitting = ARRAY_PUSH(round->sittings, round->count);
            *sitting = *empty;
        }
        sitting->indices[sitting->count++] = i;
    }
}

void sceptic_judge(const struct team *team, struct transcript *transcript,
                   struct candidates *candidates)
{
    AUTO_FREE char *briefing = briefing_for_sceptic(team);
    AUTO_FREE bool *standing = xcalloc(candidates->count + 1, sizeof *standing);
    candidates_sort(candidates);
    for (size_t pending; (pending = candidates_merge(candidates)) > 0;) {
        record_progress(team->review->record, "sceptic: judging %zu finding%s", pending,
                        pending == 1 ? "" : "s");
        for (size_t i = 0; i < candidates->count; i++)
            standing[i] = candidates_may_stand_for_others(candidates->items[i]);
        struct judging_round round = {transcript, briefing, NULL, 0};
        seat_pending(&round, &(struct sitting){team, candidates, standing, .count = 0});
        thread_for_each(round.count, (size_t)team->model->options.concurrency, hold_sitting,
                        &round);
        free(round.sittings);
    }
}
