#include "app/review/agents/reviewer.h"

#include <string.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/tools.h"
#include "app/review/context/record.h"
#include "base/embed.h"

/* A part that does not fit the context is halved, but not without end. */
#define MAX_HALVINGS 3

EMBED(reporting_prompt, "app/review/agents/prompts/reporting.txt")
EMBED(correctness_prompt, "app/review/agents/prompts/correctness.txt")
EMBED(security_prompt, "app/review/agents/prompts/security.txt")
EMBED(architecture_prompt, "app/review/agents/prompts/architecture.txt")
EMBED(bloat_prompt, "app/review/agents/prompts/bloat.txt")

static const struct {
    const char *name;
    struct span (*prompt)(void);
    unsigned kinds;
} built_in[] = {
    {"correctness", correctness_prompt, FILE_CODE | FILE_LOCK | FILE_GENERATED | FILE_DOCS},
    {"security", security_prompt, FILE_CODE | FILE_LOCK | FILE_GENERATED | FILE_BINARY},
    {"architecture", architecture_prompt, FILE_CODE},
    {"bloat", bloat_prompt, FILE_CODE},
};

bool reviewer_init(struct reviewer *agent, size_t index, const char *name, const char *prompt)
{
    *agent = (struct reviewer){name, index, span_of(prompt), FILE_ANY, NULL};
    for (size_t i = 0; prompt == NULL && i < ARRAY_LEN(built_in); i++) {
        if (strcmp(name, built_in[i].name) == 0) {
            agent->prompt = built_in[i].prompt();
            agent->kinds = built_in[i].kinds;
        }
    }
    if (agent->prompt.len == 0)
        return false;
    agent->transcript = transcript_new(name);
    return true;
}

struct assignment {
    const struct team *team;
    const struct reviewer *agent;
    struct part part;
    struct candidates *candidates;
    struct coverage *coverage;
    bool hindered; /* it lost its tools, or a report of its was not taken */
};

static void prove(const struct assignment *assignment, struct candidate *candidate)
{
    const struct team *team = assignment->team;
    struct record *record = team->review->record;
    record_progress(record, "%s: running a reproducer", candidate->agent);
    struct error err = {0};
    if (!proof_run(team->review, team->evidence, candidate->reproducer,
                   budget_deadline(team->model->budget), &candidate->proof, &err))
        record_skipped(record, "A reproducer could not be run %s.", err.message);
    if (candidate->proof.refuted)
        candidate_drop(candidate, CANDIDATE_REFUTED, span_of(candidate->proof.reason));
}

static const char *advice_on(const struct candidate *candidate)
{
    if (candidate->state == CANDIDATE_REFUTED)
        return "The finding is dropped. Nothing that you did in your own VM is in a fresh one. If "
               "you still believe it, report it again with the same title and a better script.";
    if (candidate->proof.unfinished)
        return "The finding is recorded. The script is not at fault, and a later review will run "
               "it.";
    if (candidate->reproducer != NULL && !proof_holds(&candidate->proof))
        return "The finding is recorded without proof. To try a better script, report it again "
               "with the same title.";
    return "The finding is recorded.";
}

bool reviewer_report_finding(const struct tool_call *call, struct error *err)
{
    struct assignment *assignment = call->context;
    struct buf *out = call->out;
    const struct team *team = assignment->team;
    if (!candidates_count_report(assignment->candidates)) {
        record_skipped(team->review->record, "Only the first %d reports of a finding were taken.",
                       CANDIDATES_MAX_REPORTS);
        assignment->hindered = true;
        return error_set(err, ERR_REFUSED, "this review takes no more findings; finish now");
    }
    AUTO(candidate) candidate = NULL;
    if (!candidate_new(team->review, call->arguments, out, &candidate, err))
        return false;
    candidate->agent = assignment->agent->name;
    candidate->agent_index = assignment->agent->index;
    candidate->part = assignment->part;
    if (candidate->reproducer != NULL)
        prove(assignment, candidate);

    proof_describe(&candidate->proof, team_share(team, SHARE_RESULT), out);
    const char *advice = advice_on(candidate);
    bool taken = candidates_add(assignment->candidates, TAKE(candidate));
    buf_add_str(out, taken ? advice : "Your earlier report of this had proof, and stands.");
    return true;
}

bool reviewer_finish(const struct tool_call *call, struct error *err)
{
    struct assignment *assignment = call->context;
    struct span summary = span_trim(json_span_at(call->arguments, "summary"));
    if (summary.len == 0)
        return error_set(err, ERR_INVALID, "`summary` is empty");
    assignment->hindered |= !workbench_is_whole(call->workbench);
    transcript_add_summary(assignment->agent->transcript, summary);
    buf_add_str(call->out, "Recorded.");
    return true;
}

static bool converse(struct assignment *assignment, struct error *err)
{
    const struct reviewer *agent = assignment->agent;
    AUTO_FREE char *purpose = xasprintf("agent:%s", agent->name);
    AUTO_FREE char *role = xasprintf("%.*s\n# Your role: %s\n%.*s", SPAN_ARG(reporting_prompt()),
                                     agent->name, SPAN_ARG(agent->prompt));
    AUTO_FREE char *briefing = briefing_for_part(assignment->team, assignment->part);
    struct conversation_spec spec = {
        .transcript = agent->transcript,
        .briefing = span_of(briefing),
        .task = span_of(role),
        .tools = agent_tools,
        .role = ROLE_REVIEWER,
        .context = assignment,
    };
    return workbench_converse(assignment->team, purpose, spec, NULL, err);
}

static void review_part(struct assignment assignment, int halvings)
{
    const struct reviewer *agent = assignment.agent;
    struct part part = assignment.part;
    struct error err = {0};
    if (converse(&assignment, &err)) {
        transcript_end(agent->transcript, NULL);
        coverage_add(assignment.coverage, part, agent->kinds, !assignment.hindered);
    } else if (err.kind == ERR_TOO_BIG && part.end - part.first > 1 && halvings < MAX_HALVINGS) {
        size_t middle = part.first + (part.end - part.first) / 2;
        assignment.part = (struct part){part.first, middle};
        review_part(assignment, halvings + 1);
        assignment.part = (struct part){middle, part.end};
        review_part(assignment, halvings + 1);
    } else {
        transcript_end(agent->transcript, &err);
        coverage_add(assignment.coverage, part, agent->kinds, false);
        coverage_note_failure(assignment.team, agent->name, part, &err);
    }
}

void reviewer_read(const struct team *team, const struct reviewer *agent, struct part part,
                   struct candidates *candidates, struct coverage *coverage)
{
    if ((change_kinds(team->change, part) & agent->kinds) == 0)
        return;
    record_progress(team->review->record, "%s: reviewing", agent->name);
    review_part((struct assignment){team, agent, part, candidates, coverage, false}, 0);
    record_progress(team->review->record, "%s: done", agent->name);
}
