/* agents_review(): earlier findings, the agents, the sceptic, and then the fixes. */
#include "app/review/agents/agents.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/backlog.h"
#include "app/review/agents/findings/fix.h"
#include "app/review/agents/model/coverage.h"
#include "app/review/agents/recheck.h"
#include "app/review/agents/reviewer.h"
#include "app/review/agents/sceptic.h"
#include "app/review/agents/scope.h"
#include "app/review/context/record.h"
#include "base/thread.h"

static void note_no_such_agent(const struct review *review, const char *name)
{
    AUTO_BUF names = BUF_INIT(KIB);
    for (size_t i = 0; i < review->config->agent_count; i++)
        buf_addf(&names, "%s%s", i > 0 ? ", " : "", review->config->agents[i].name);
    record_skipped(review->record, "There is no agent called %.64s. This repository has: %s.", name,
                   names.len > 0 ? buf_str(&names) : "none");
}

static void add_reviewer(const struct review *review, struct reviewers *agents, const char *name,
                         const char *prompt)
{
    if (!reviewers_add(agents, name, prompt))
        note_no_such_agent(review, name);
}

/* An agent that a maintainer names runs, whatever the config or the files. */
static void choose_reviewers(const struct review *review, struct reviewers *agents)
{
    const char *only = review->request->agent;
    agents->were_named = only != NULL || review->config->names_agents;
    for (size_t i = 0; i < review->config->agent_count; i++) {
        const struct config_agent *listed = &review->config->agents[i];
        if (only == NULL || strcasecmp(only, listed->name) == 0)
            add_reviewer(review, agents, listed->name, listed->prompt);
    }
    if (only != NULL && agents->count == 0)
        add_reviewer(review, agents, only, NULL);
    if (only != NULL && agents->count > 0)
        agents->items[0].kinds = FILE_ANY;
}

/* Part by part, so that a part's prompt is still cached when its last agent starts. */
static void review_one(void *context, size_t index)
{
    const struct agent_pass *pass = context;
    size_t agents = pass->agents->count;
    reviewer_read(pass, index % agents, pass->team->change->parts[index / agents]);
}

static void settle_fix(void *context, size_t index)
{
    const struct agent_pass *pass = context;
    struct candidate *candidate = pass->candidates->items[index];
    if (candidate->state != CANDIDATE_KEPT || !candidate_has_fix(candidate))
        return;
    if (!candidate->confirmed)
        candidate_withhold_fix(candidate, "the finding was not confirmed");
    else if (!candidate->fix_works)
        fix_try(pass->team, candidate, NULL);
}

static void find_judge_and_fix(struct agent_pass *pass, struct transcript *sceptic)
{
    const struct team *team = pass->team;
    size_t width = (size_t)team->model->options.concurrency;
    size_t parts = MIN_OF(team->change->part_count, (size_t)team->model->options.max_parts);
    coverage_note_limits(team, parts);
    thread_for_each(parts * pass->agents->count, width, review_one, pass);
    sceptic_judge(team, sceptic, pass->candidates);
    thread_for_each(pass->candidates->count, width, settle_fix, pass);
}

static void report_pass(const struct agent_pass *pass, struct report *report)
{
    const struct review *review = pass->team->review;
    candidates_report(pass->candidates, review->request->earlier, review->diff, report);
    /* One agent alone does not stand for the others. */
    if (review->request->agent == NULL)
        coverage_report(pass->coverage, review->diff, report);
    for (size_t i = 0; i < pass->agents->count; i++)
        transcript_report(pass->agents->items[i].transcript, report);
}

static void read_change(const struct team *team, struct transcript *sceptic, struct report *report)
{
    AUTO_REVIEWERS agents = {0};
    choose_reviewers(team->review, &agents);
    if (agents.count == 0)
        return;
    AUTO_CANDIDATES candidates = CANDIDATES_INIT;
    AUTO(coverage) coverage = coverage_new(team->change);
    struct agent_pass pass = {team, &agents, &candidates, coverage};
    find_judge_and_fix(&pass, sceptic);
    report_pass(&pass, report);
}

static void note_no_team(struct record *record, const struct error *why)
{
    if (why->kind == ERR_REFUSED)
        record_note(record, "%s", why->message);
    else if (why->kind != ERR_NOT_FOUND)
        record_skipped(record, "No agent could run: %s.", why->message);
}

static void ask_model(const struct review *review, struct evidence *evidence,
                      const struct diff *scope, struct candidates *unjudged, struct report *report)
{
    AUTO(team) team = NULL;
    struct error err = {0};
    /* So far the report lists the earlier findings that still stand. One whose line was
     * edited is not among them. Its fault may well remain, so agents may report it again. */
    if (!team_open(review, evidence, scope, report, &team, &err)) {
        note_no_team(review->record, &err);
        if (unjudged->count > 0)
            record_skipped(review->record, "Without a model, earlier findings stay unjudged.");
        return;
    }
    AUTO(transcript) sceptic = transcript_new("sceptic");
    backlog_judge(team, sceptic, unjudged, report);
    if (scope->file_count > 0)
        read_change(team, sceptic, report);
    if (transcript_has_ended(sceptic))
        transcript_report(sceptic, report);
    if (report->agent_count > 0)
        model_report(team->model, report);
}

void agents_review(const struct review *review, struct evidence *evidence, struct report *report)
{
    AUTO_CANDIDATES unjudged = CANDIDATES_INIT;
    recheck_earlier(review, evidence, &unjudged, report);
    struct diff scope = scope_choose(review, unjudged.count > 0, report);
    if (scope.file_count > 0 || unjudged.count > 0)
        ask_model(review, evidence, &scope, &unjudged, report);
    free(scope.files);
}

bool agents_check_settings(const struct settings *settings, struct error *err)
{
    struct model_options options = {0};
    bool ok = model_options_read(settings, &options, err);
    model_options_release(&options);
    return ok;
}
