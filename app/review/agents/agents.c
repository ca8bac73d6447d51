/* agents_review(): the agents, then the sceptic, then the fixes. */
#include "app/review/agents/agents.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/findings/fix.h"
#include "app/review/agents/model/coverage.h"
#include "app/review/agents/reviewer.h"
#include "app/review/agents/sceptic.h"
#include "app/review/context/record.h"
#include "base/thread.h"

struct hearing {
    const struct panel *panel;
    struct agent *agents;
    size_t agent_count;
    struct docket *docket;
    struct transcript *sceptic;
};

static void note_no_such_agent(const struct review *review, const char *name)
{
    AUTO_BUF names = BUF_INIT(KIB);
    for (size_t i = 0; i < review->config->agent_count; i++)
        buf_addf(&names, "%s%s", i > 0 ? ", " : "", review->config->agents[i].name);
    record_skipped(review->record, "There is no agent called %.64s. This repository has: %s.", name,
                   names.len > 0 ? buf_str(&names) : "none");
}

static void enlist(struct hearing *hearing, const char *name, const char *prompt)
{
    struct agent agent;
    if (agent_init(&agent, hearing->agent_count, name, prompt))
        *ARRAY_PUSH(hearing->agents, hearing->agent_count) = agent;
    else
        note_no_such_agent(hearing->panel->review, name);
}

/* An agent that a maintainer names runs, whatever the config or the files. */
static void enlist_agents(struct hearing *hearing)
{
    const struct review *review = hearing->panel->review;
    const char *only = json_str_at(review->request, "agent");
    for (size_t i = 0; i < review->config->agent_count; i++) {
        const struct config_agent *listed = &review->config->agents[i];
        if (only == NULL || strcasecmp(only, listed->name) == 0)
            enlist(hearing, listed->name, listed->prompt);
    }
    if (only != NULL && hearing->agent_count == 0)
        enlist(hearing, only, NULL);
    if (only != NULL && hearing->agent_count > 0)
        hearing->agents[0].kinds = FILE_ANY;
}

/* Part by part, so that a part's prompt is still cached when its last agent starts. */
static void review_one(void *context, size_t index)
{
    const struct hearing *hearing = context;
    agent_review(hearing->panel, &hearing->agents[index % hearing->agent_count],
                 hearing->panel->change->parts[index / hearing->agent_count], hearing->docket);
}

static void judge_one(void *context, size_t index)
{
    const struct hearing *hearing = context;
    struct finding *finding = hearing->docket->findings[index];
    if (finding->fate == FATE_PENDING)
        sceptic_judge(hearing->panel, hearing->sceptic, finding);
}

static void fix_one(void *context, size_t index)
{
    const struct hearing *hearing = context;
    struct finding *finding = hearing->docket->findings[index];
    if (finding->fate == FATE_KEPT && finding->suggestion != NULL)
        fix_try(hearing->panel, finding);
}

static void hear(struct hearing *hearing)
{
    const struct panel *panel = hearing->panel;
    struct docket *docket = hearing->docket;
    size_t width = (size_t)panel->options.concurrency;
    size_t parts = MIN_OF(panel->change->part_count, (size_t)panel->options.max_parts);
    coverage_note_limits(panel, parts);
    thread_for_each(parts * hearing->agent_count, width, review_one, hearing);

    docket_sort(docket);
    for (size_t pending; (pending = docket_merge(docket)) > 0;) {
        record_progress(panel->review->record, "sceptic: judging %zu finding%s", pending,
                        pending == 1 ? "" : "s");
        thread_for_each(docket->count, width, judge_one, hearing);
    }
    thread_for_each(docket->count, width, fix_one, hearing);
}

static void report_hearing(const struct hearing *hearing, json_t *report)
{
    const struct review *review = hearing->panel->review;
    docket_mark_repeats(hearing->docket, json_at(review->request, "earlier.findings"),
                        json_at(report, "fixed"));
    bool judged = false;
    for (size_t i = 0; i < hearing->docket->count; i++) {
        finding_report(hearing->docket->findings[i], review->diff, report);
        judged |= hearing->docket->findings[i]->fate != FATE_REFUTED;
    }
    for (size_t i = 0; i < hearing->agent_count; i++)
        transcript_report(hearing->agents[i].transcript, report);
    if (judged)
        transcript_report(hearing->sceptic, report);
    panel_report(hearing->panel, report);
}

static void note_no_panel(struct record *record, const struct error *why)
{
    if (why->kind == ERR_REFUSED)
        record_note(record, "%s", why->message);
    else if (why->kind != ERR_NOT_FOUND)
        record_skipped(record, "No agent could run: %s.", why->message);
}

/* An earlier finding whose line was edited or whose file moved is no longer
 * listed. The fault may well remain, so agents must be free to report it. */
static json_t *still_listed(const json_t *report)
{
    json_t *listed = json_array();
    size_t i;
    json_t *finding;
    json_array_foreach (json_at(report, "findings"), i, finding) {
        if (json_true_at(finding, "repeated"))
            json_array_append(listed, finding);
    }
    return listed;
}

void agents_review(const struct review *review, struct evidence *evidence, const struct diff *scope,
                   json_t *report)
{
    AUTO(panel) panel = NULL;
    struct error err = {0};
    AUTO_JSON earlier = still_listed(report);
    if (!panel_open(review, evidence, scope, earlier, &panel, &err)) {
        note_no_panel(review->record, &err);
        return;
    }
    AUTO_DOCKET docket = DOCKET_INIT;
    AUTO(transcript) sceptic = transcript_new("sceptic");
    struct hearing hearing = {.panel = panel, .docket = &docket, .sceptic = sceptic};
    enlist_agents(&hearing);
    if (hearing.agent_count > 0) {
        hear(&hearing);
        report_hearing(&hearing, report);
    }
    for (size_t i = 0; i < hearing.agent_count; i++)
        transcript_free(hearing.agents[i].transcript);
    free(hearing.agents);
}
