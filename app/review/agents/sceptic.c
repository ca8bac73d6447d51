#include "app/review/agents/sceptic.h"

#include <string.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/reporting.h"
#include "app/review/agents/text/fence.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"
#include "base/thread.h"

#define FINDING_MAX_BYTES (256 * KIB)
#define OUTPUT_SHOWN_BYTES (4 * KIB)
#define SIBLING_BODY_BYTES 500
#define SIBLINGS_MAX_BYTES (6 * KIB)

EMBED(sceptic_prompt, "app/review/agents/prompts/sceptic.txt")

/* Verdicts come in side by side. So of another finding, only what never changes is read:
 * its place, its words and its agent. */
struct judging_round {
    const struct team *team;
    struct transcript *transcript;
    const struct candidates *candidates;
    const char *briefing;
    bool *standing; /* by index, as the round began */
};

struct judging {
    const struct judging_round *round;
    size_t index;
};

static bool is_ahead(const struct judging *judging, size_t index)
{
    return index < judging->index && judging->round->standing[index];
}

static bool drop_as_duplicate(const struct judging *judging, const json_t *arguments,
                              struct error *err)
{
    struct candidate *const *items = judging->round->candidates->items;
    int64_t number = json_int_at(arguments, "same_as", 0);
    if (number < 1 || !is_ahead(judging, (size_t)number - 1))
        return error_set(
            err, ERR_INVALID,
            "`same_as` must be the number of a finding that is listed as ahead of this one");
    candidate_drop_for(items[judging->index], items[number - 1]);
    return true;
}

bool sceptic_judge_finding(const struct tool_call *call, struct error *err)
{
    const struct judging *judging = call->context;
    const json_t *arguments = call->arguments;
    struct candidate *candidate = judging->round->candidates->items[judging->index];
    struct span reason = span_trim(json_span_at(arguments, "reason"));
    if (reason.len == 0)
        return error_set(err, ERR_INVALID, "`reason` is empty");
    buf_add_str(call->out, "Recorded.");
    if (json_is_at(arguments, "verdict", "duplicate"))
        return drop_as_duplicate(judging, arguments, err);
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

/* The agent may have been steered, so its words are fenced like any others. */
static void add_finding(const struct team *team, const struct candidate *candidate, struct buf *out)
{
    AUTO_BUF claim = BUF_INIT(FINDING_MAX_BYTES / 2);
    buf_addf(&claim, "Title: %s\nPlace: ", candidate->title);
    text_add_line(&claim, span_of(candidate->path));
    buf_addf(&claim, ", lines %u to %u\nSeverity: %s\n\n%s", candidate->start_line, candidate->line,
             severity_names[candidate->severity], candidate->body);
    buf_add_str(out, "\n## The finding\n");
    fence_add(out, "finding", buf_span(&claim), team_share(team, SHARE_RESULT));
    if (candidate->reproducer == NULL)
        return;

    buf_add_str(out, "\n## Its reproducer\n");
    /* Never cut: the trick would be in the part left out. */
    fence_add(out, "reproducer", span_of(candidate->reproducer), FINDING_MAX_BYTES / 4);
    buf_add_str(out, "\n## What the host saw\n");
    proof_describe(&candidate->proof, MIN_OF(team_share(team, SHARE_SMALL), OUTPUT_SHOWN_BYTES),
                   out);
}

static void add_siblings(const struct judging *judging, bool ahead, struct buf *out)
{
    const struct judging_round *round = judging->round;
    const struct candidate *own = round->candidates->items[judging->index];
    AUTO_BUF list = BUF_INIT(FINDING_MAX_BYTES);
    for (size_t i = 0; i < round->candidates->count; i++) {
        const struct candidate *other = round->candidates->items[i];
        if (i == judging->index || !round->standing[i] || is_ahead(judging, i) != ahead)
            continue;
        if (ahead)
            buf_addf(&list, "%zu. ", i + 1);
        candidate_add_line(other, &list);
        if (!ahead || strcmp(other->path, own->path) != 0)
            continue;
        buf_add_str(&list, "    ");
        text_add_line(&list, text_head(span_of(other->body), SIBLING_BODY_BYTES));
        buf_add_byte(&list, '\n');
    }
    if (list.len == 0)
        return;
    buf_add_str(out, ahead ? "\n## Findings ahead of it\n"
                           : "\n## Other findings, which are judged apart\n");
    fence_add(out, ahead ? "ahead" : "others", buf_span(&list),
              MIN_OF(team_share(round->team, SHARE_SMALL), SIBLINGS_MAX_BYTES));
}

static void ask(struct judging *judging, const struct candidate *candidate)
{
    const struct judging_round *round = judging->round;
    const struct team *team = round->team;
    AUTO_BUF task = BUF_INIT(FINDING_MAX_BYTES + team_share(team, 100));
    buf_add_str(&task, "# Your role: sceptic\n");
    buf_add(&task, sceptic_prompt());
    add_finding(team, candidate, &task);
    briefing_add_place(team, candidate->path, candidate->line, &task);
    add_siblings(judging, true, &task);
    add_siblings(judging, false, &task);
    struct conversation_spec spec = {
        .transcript = round->transcript,
        .may_use_reserve = true,
        .briefing = span_of(round->briefing),
        .task = buf_span(&task),
        .tools = agent_tools,
        .role = ROLE_SCEPTIC,
        .context = judging,
    };
    struct error err = {0};
    bool judged = workbench_converse(team, "sceptic", spec, NULL, &err);
    transcript_end(round->transcript, judged ? NULL : &err);
    if (!judged)
        record_skipped(
            team->review->record,
            "The sceptic could not judge every finding, so some wait for the next review: %s.",
            err.message);
}

static void judge_one(void *context, size_t index)
{
    const struct judging_round *round = context;
    struct candidate *candidate = round->candidates->items[index];
    if (candidate->state != CANDIDATE_PENDING)
        return;
    candidate->state = CANDIDATE_KEPT;
    /* Its script was spared for a twin's, which has since been dropped. */
    if (candidate->reproducer != NULL && candidate->proof.reason == NULL)
        reporting_prove(round->team, candidate);
    if (candidate->state == CANDIDATE_KEPT && !candidate->proof.unfinished)
        ask(&(struct judging){round, index}, candidate);
}

void sceptic_judge(const struct team *team, struct transcript *transcript,
                   struct candidates *candidates)
{
    AUTO_FREE char *briefing = briefing_for_sceptic(team);
    AUTO_FREE bool *standing = xcalloc(candidates->count + 1, sizeof *standing);
    struct judging_round round = {team, transcript, candidates, briefing, standing};
    candidates_sort(candidates);
    for (size_t pending; (pending = candidates_merge(candidates)) > 0;) {
        record_progress(team->review->record, "sceptic: judging %zu finding%s", pending,
                        pending == 1 ? "" : "s");
        for (size_t i = 0; i < candidates->count; i++)
            standing[i] = candidates_may_stand_for_others(candidates->items[i]);
        thread_for_each(candidates->count, (size_t)team->model->options.concurrency, judge_one,
                        &round);
    }
}
