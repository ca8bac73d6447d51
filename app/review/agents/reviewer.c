#include "app/review/agents/reviewer.h"

#include <string.h>

#include "app/review/agents/model/coverage.h"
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

bool agent_init(struct agent *agent, size_t index, const char *name, const char *prompt)
{
    *agent = (struct agent){name, index, span_of(prompt), FILE_ANY, NULL};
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
    const struct panel *panel;
    const struct agent *agent;
    struct part part;
    struct docket *docket;
};

static void prove(const struct assignment *assignment, struct finding *finding)
{
    const struct panel *panel = assignment->panel;
    struct record *record = panel->review->record;
    record_progress(record, "%s: running a reproducer", finding->agent);
    struct error err = {0};
    if (!proof_run(panel->review, panel->evidence, finding->reproducer,
                   budget_deadline(panel->budget), &finding->proof, &err))
        record_skipped(record, "A reproducer could not be run %s.", err.message);
    if (finding->proof.grade == PROOF_REFUTED)
        finding_drop(finding, FATE_REFUTED, span_of(finding->proof.reason));
}

static const char *advice_on(const struct finding *finding)
{
    if (finding->fate == FATE_REFUTED)
        return "The finding is dropped. Nothing that you did in your own VM is in a fresh one. If "
               "you still believe it, report it again with the same title and a better script.";
    if (finding->reproducer != NULL && !proof_holds(&finding->proof))
        return "The finding is recorded without proof. To try a better script, report it again "
               "with the same title.";
    return "The finding is recorded.";
}

static bool report_finding(void *context, const json_t *arguments, struct buf *out,
                           struct error *err)
{
    const struct assignment *assignment = context;
    const struct panel *panel = assignment->panel;
    if (!docket_take_place(assignment->docket)) {
        record_skipped(panel->review->record, "Only the first %d reports of a finding were taken.",
                       DOCKET_MAX_REPORTS);
        return error_set(err, ERR_REFUSED, "this review takes no more findings; finish now");
    }
    AUTO(finding) finding = NULL;
    if (!finding_new(panel->review, arguments, out, &finding, err))
        return false;
    finding->agent = assignment->agent->name;
    finding->agent_index = assignment->agent->index;
    finding->part = assignment->part;
    if (finding->reproducer != NULL)
        prove(assignment, finding);

    proof_describe(&finding->proof, panel_share(panel, SHARE_RESULT), out);
    const char *advice = advice_on(finding);
    bool taken = docket_add(assignment->docket, TAKE(finding));
    buf_add_str(out, taken ? advice : "Your earlier report of this had proof, and stands.");
    return true;
}

static bool converse(struct assignment *assignment, struct error *err)
{
    const struct agent *agent = assignment->agent;
    AUTO_FREE char *purpose = xasprintf("agent:%s", agent->name);
    AUTO_FREE char *role = xasprintf("%.*s\n# Your role: %s\n%.*s", SPAN_ARG(reporting_prompt()),
                                     agent->name, SPAN_ARG(agent->prompt));
    struct session_spec spec = {
        .purpose = purpose,
        .transcript = agent->transcript,
        .part = assignment->part,
        .role = span_of(role),
        .tool = "report_finding",
        .use_tool = report_finding,
        .context = assignment,
    };
    return session_run(assignment->panel, &spec, NULL, err);
}

static void review_part(struct assignment assignment, int halvings)
{
    const struct agent *agent = assignment.agent;
    struct part part = assignment.part;
    struct error err = {0};
    if (converse(&assignment, &err)) {
        transcript_end(agent->transcript, NULL);
    } else if (err.kind == ERR_TOO_BIG && part.end - part.first > 1 && halvings < MAX_HALVINGS) {
        size_t middle = part.first + (part.end - part.first) / 2;
        assignment.part = (struct part){part.first, middle};
        review_part(assignment, halvings + 1);
        assignment.part = (struct part){middle, part.end};
        review_part(assignment, halvings + 1);
    } else {
        transcript_end(agent->transcript, &err);
        coverage_note_failure(assignment.panel, agent->name, part, &err);
    }
}

void agent_review(const struct panel *panel, const struct agent *agent, struct part part,
                  struct docket *docket)
{
    if ((change_kinds(panel->change, part) & agent->kinds) == 0)
        return;
    record_progress(panel->review->record, "%s: reviewing", agent->name);
    review_part((struct assignment){panel, agent, part, docket}, 0);
    record_progress(panel->review->record, "%s: done", agent->name);
}
