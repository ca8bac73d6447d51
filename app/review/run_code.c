#include "app/review/run_code.h"

#include <stdlib.h>

#include "app/review/agents/agents.h"
#include "app/review/checks/choice.h"
#include "app/review/layers/forecast.h"
#include "app/review/probes/probes.h"
#include "app/review/repair/repair.h"
#include "app/review/warm/warm.h"
#include "base/thread.h"

static bool run_command(const struct review *review, struct evidence *evidence,
                        struct report *report, struct error *err)
{
    AUTO_FREE char *command = span_dup(span_of(review->request->text));
    struct snapshot *head = NULL;
    AUTO(guest) guest = NULL;
    AUTO_VM_RESULT result = {0};
    if (!evidence_snapshot(evidence, SIDE_HEAD, &head, NULL, err) ||
        !guest_start(review, head, TIER_TASK, "run", &guest, err) ||
        !guest_sh(guest, command, NULL, 0, &result, err))
        return false;
    report->run = xcalloc(1, sizeof *report->run);
    *report->run = (struct command_result){
        .command = TAKE(command),
        .exit_code = result.exit_code,
        .timed_out = result.timed_out,
        .duration_ms = result.duration_ms,
        .output = codec_text(buf_span(&result.output)),
    };
    return true;
}

/* Planning and running the project, which in a review go on while the agents read. */
struct gathering {
    struct review *review;
    struct choice *choice;
    struct evidence *evidence;
    struct report *of_repair;
    struct report *report; /* the agents' alone, until both have ended */
    bool ok;
    struct error err;
};

static bool settle_plan(struct choice **choice, struct report *of_repair, struct error *err)
{
    enum request_kind kind = (*choice)->review->request->kind;
    if (kind != REQUEST_REVIEW && kind != REQUEST_TRY)
        return true;
    if (!choice_try(choice, err))
        return false;
    repair_plan(choice, of_repair);
    return true;
}

static void gather(struct gathering *g)
{
    struct review *review = g->review;
    const struct review_request *request = review->request;
    g->ok = choice_make(review, &g->choice, &g->err);
    review->wants_layers = g->ok && request->may_wait_for_layers && !g->choice->is_unshared &&
                           layers_are_wanted(sides_layers(g->choice->sides));
    if (!g->ok || review->wants_layers) {
        evidence_settle(g->evidence, false);
        return;
    }
    evidence_begin(g->evidence);
    g->ok = settle_plan(&g->choice, g->of_repair, &g->err) &&
            evidence_prepare(g->evidence, TAKE(g->choice), &g->err);
    bool stands = g->ok;
    if (stands && request->kind == REQUEST_REVIEW) {
        evidence_run_checks(g->evidence);
        /* No more is spent on a report that the worker will not publish. */
        stands = !request->may_retry || !evidence_awaits_retry(g->evidence);
        if (stands)
            probes_run(g->evidence);
    }
    evidence_settle(g->evidence, stands);
}

/* What the agents spend is lost if the review then ends to have layers built. Where the
 * forecast suits the tip, only a change to the base branch's plan can bring that about. */
static bool may_start_again(const struct review *review)
{
    return review->request->may_wait_for_layers && layers_are_allowed(review) &&
           !forecast_suits_tip(review->forecast);
}

static void gather_or_read(void *context, size_t index)
{
    struct gathering *g = context;
    if (index == 0) {
        gather(g);
        return;
    }
    if (may_start_again(g->review))
        evidence_await_beginning(g->evidence);
    if (evidence_settled_ms(g->evidence) != EVIDENCE_ABANDONED)
        agents_review(g->review, g->evidence, g->report);
}

static bool answer_request(struct gathering *g, struct error *err)
{
    const struct review *review = g->review;
    enum request_kind kind = review->request->kind;
    size_t at_once = settings_switch(review->settings, "REVIEW_AGENTS_WAIT") ? 1 : 2;
    thread_for_each(kind == REQUEST_REVIEW ? 2 : 1, at_once, gather_or_read, g);
    if (!g->ok) {
        *err = g->err;
        return false;
    }
    if (review->wants_layers)
        return true;
    bool ok = true;
    if (kind == REQUEST_ASK)
        ok = agents_answer(review, g->evidence, span_of(review->request->text), g->report, err);
    if (kind == REQUEST_RUN)
        ok = run_command(review, g->evidence, g->report, err);
    evidence_report(g->evidence, g->report);
    return ok;
}

static bool show_plan(struct gathering *g, struct error *err)
{
    if (!choice_make(g->review, &g->choice, err) || !settle_plan(&g->choice, g->of_repair, err))
        return false;
    if (g->review->request->kind == REQUEST_TRY && !choice_run_on_base(g->choice, err))
        return false;
    g->report->plan = xcalloc(1, sizeof *g->report->plan);
    codec_copy(&plan_shape, g->choice->plans[SIDE_BASE], g->report->plan);
    return true;
}

static bool build_layers(const struct review *review, struct error *err)
{
    AUTO(choice) choice = NULL;
    return choice_make(review, &choice, err) && warm_build(choice, err);
}

bool run_code(struct review *review, struct report *report, struct error *err)
{
    enum request_kind kind = review->request->kind;
    if (kind == REQUEST_WARM)
        return build_layers(review, err);
    AUTO(evidence) evidence = evidence_new(review);
    AUTO(report) of_repair = report_new();
    struct gathering g = {review, NULL, evidence, of_repair, report, false, {0}};
    bool ok =
        kind == REQUEST_PLAN || kind == REQUEST_TRY ? show_plan(&g, err) : answer_request(&g, err);
    choice_free(g.choice);
    repair_report(of_repair, report);
    return ok;
}
