#include "app/review/agents/reviewer.h"

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/reporting.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"

/* A part that does not fit the context is halved, but not without end. */
#define MAX_HALVINGS 3

EMBED(reporting_prompt, "app/review/agents/prompts/reporting.txt")

static bool converse(const struct agent_pass *pass, struct span role, struct reporter *reporter,
                     struct error *err)
{
    const struct team *team = pass->team;
    const struct reviewer *agent = &pass->agents->items[reporter->agent_index];
    AUTO_FREE char *purpose = xasprintf("agent:%s", agent->name);
    AUTO_FREE char *briefing = briefing_for_part(team, reporter->part);
    AUTO_FREE char *rest = briefing_rest_of_part(team, reporter->part, agent->kinds);
    size_t evidence_bytes = team->has_evidence ? 0 : team_share(team, SHARE_EVIDENCE) + KIB;
    AUTO_BUF news = BUF_INIT(CONVERSATION_NEWS_MAX_BYTES + evidence_bytes);
    reporting_add_news(reporter, &news);
    bool has_conventions = roles_has_conventions(pass->agents, agent, team->change, reporter->part);
    AUTO_FREE char *task =
        xasprintf("%s%s%s\n%.*s%.*s", rest, has_conventions ? team->conventions : "",
                  buf_str(&news), SPAN_ARG(reporting_prompt()), SPAN_ARG(role));
    struct conversation_spec spec = {
        .transcript = agent->transcript,
        .briefing = span_of(briefing),
        .task = span_of(task),
        .tools = agent_tools,
        .role = ROLE_REVIEWER,
        .context = reporter,
        .add_news = reporting_add_news,
        .more_news_bytes = evidence_bytes,
    };
    return workbench_converse(team, purpose, spec, NULL, err);
}

static void review_part(const struct agent_pass *pass, size_t agent_index, struct span role,
                        struct part part, int halvings)
{
    const struct reviewer *agent = &pass->agents->items[agent_index];
    struct reporter reporter = {
        .team = pass->team,
        .candidates = pass->candidates,
        .agent = agent->name,
        .agent_index = agent_index,
        .transcript = agent->transcript,
        .part = part,
        .has_evidence = pass->team->has_evidence,
        .needs_evidence = roles_needs_evidence(agent),
    };
    struct error err = {0};
    if (converse(pass, role, &reporter, &err)) {
        transcript_end(agent->transcript, NULL);
        coverage_add(pass->coverage, part, agent->kinds, !reporter.hindered);
    } else if (err.kind == ERR_TOO_BIG && part.end - part.first > 1 && halvings < MAX_HALVINGS) {
        size_t middle = part.first + (part.end - part.first) / 2;
        review_part(pass, agent_index, role, (struct part){part.first, middle}, halvings + 1);
        review_part(pass, agent_index, role, (struct part){middle, part.end}, halvings + 1);
    } else {
        transcript_end(agent->transcript, &err);
        coverage_add(pass->coverage, part, agent->kinds, false);
        coverage_note_failure(pass->team, agent->name, part, &err);
    }
}

void reviewer_read(const struct agent_pass *pass, size_t agent_index, struct part part)
{
    const struct team *team = pass->team;
    const struct reviewer *agent = &pass->agents->items[agent_index];
    if (!roles_has_work(pass->agents, agent, team->change, part))
        return;
    AUTO_BUF role = BUF_INIT(agent->prompt.len + 16 * KIB);
    roles_describe(pass->agents, agent, team->change, part, &role);
    record_progress(team->review->record, "%s: reviewing", agent->name);
    review_part(pass, agent_index, buf_span(&role), part, 0);
    record_progress(team->review->record, "%s: done", agent->name);
}
