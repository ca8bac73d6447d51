#include "app/review/agents/sceptic.h"

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/text/fence.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

#define FINDING_MAX_BYTES (256 * KIB)

EMBED(sceptic_prompt, "app/review/agents/prompts/sceptic.txt")

bool sceptic_judge_finding(const struct tool_call *call, struct error *err)
{
    (void)err;
    struct candidate *candidate = call->context;
    candidate->confirmed = json_is_at(call->arguments, "verdict", "confirmed");
    if (!candidate->confirmed)
        candidate_drop(candidate, CANDIDATE_REJECTED, json_span_at(call->arguments, "reason"));
    buf_add_str(call->out, "Recorded.");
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

    if (candidate->reproducer != NULL) {
        buf_add_str(out, "\n## Its reproducer\n");
        /* Never cut: the trick would be in the part left out. */
        fence_add(out, "reproducer", span_of(candidate->reproducer), FINDING_MAX_BYTES / 4);
    }
    buf_add_str(out, "\n## What the host saw\n");
    proof_describe(&candidate->proof, MIN_OF(team_share(team, SHARE_SMALL), 16 * KIB), out);
}

void sceptic_judge(const struct team *team, struct transcript *transcript,
                   struct candidate *candidate)
{
    candidate->state = CANDIDATE_KEPT;
    if (candidate->proof.unfinished)
        return;

    AUTO_BUF role = BUF_INIT(FINDING_MAX_BYTES);
    buf_add_str(&role, "# Your role: sceptic\n");
    buf_add(&role, sceptic_prompt());
    add_finding(team, candidate, &role);
    AUTO_FREE char *briefing = briefing_for_part(team, candidate->part);
    struct conversation_spec spec = {
        .transcript = transcript,
        .briefing = span_of(briefing),
        .task = buf_span(&role),
        .may_use_reserve = true,
        .tools = agent_tools,
        .role = ROLE_SCEPTIC,
        .context = candidate,
    };
    struct error err = {0};
    bool judged = workbench_converse(team, "sceptic", spec, NULL, &err);
    transcript_end(transcript, judged ? NULL : &err);
    if (!judged)
        record_skipped(
            team->review->record,
            "The sceptic could not judge every finding, so some wait for the next review: %s.",
            err.message);
}
