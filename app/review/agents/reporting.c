#include "app/review/agents/reporting.h"

#include "app/review/agents/findings/fix.h"
#include "app/review/agents/model/briefing.h"
#include "app/review/agents/text/fence.h"
#include "app/review/context/record.h"

#define OUTPUT_SHOWN_BYTES (4 * KIB)

void reporting_prove(const struct team *team, struct candidate *candidate)
{
    const struct review *review = team->review;
    record_progress(review->record, "%s: running a reproducer", candidate->agent);
    bool is_new = proof_code_is_new(diff_find(review->diff, candidate->path), candidate->start_line,
                                    candidate->line);
    struct error err = {0};
    if (!proof_run(review, team->evidence, candidate->reproducer, is_new,
                   budget_deadline(team->model->budget), &candidate->proof, &err))
        record_skipped(review->record, "A reproducer could not be run %s.", err.message);
    if (candidate->proof.refuted)
        candidate_drop(candidate, CANDIDATE_REFUTED, span_of(candidate->proof.reason));
}

static bool lacks_evidence(const struct reporter *reporter)
{
    return reporter->needs_evidence && !reporter->has_evidence &&
           evidence_is_remarkable(reporter->team->evidence);
}

bool reporting_add_news(void *context, struct buf *out)
{
    struct reporter *reporter = context;
    bool must_read = false;
    if (!reporter->has_evidence &&
        evidence_settled_ms(reporter->team->evidence) > EVIDENCE_PENDING) {
        must_read = lacks_evidence(reporter);
        briefing_add_evidence(reporter->team, out);
        reporter->has_evidence = true;
    }
    AUTO_BUF news = BUF_INIT(MIB);
    candidates_list_news(reporter->candidates, reporter->agent_index, &reporter->news_seen, &news);
    if (news.len == 0)
        return must_read;
    buf_add_str(out,
                "\nOther agents have reported these. Do not repeat them, but do report any other "
                "fault on the same lines.\n");
    fence_add(out, "reported", buf_span(&news), CONVERSATION_NEWS_MAX_BYTES - 2 * FENCE_OVERHEAD);
    return must_read;
}

static bool can_be_mended(const struct candidate *candidate)
{
    const struct proof *proof = &candidate->proof;
    return candidate->why_no_fix != NULL ||
           (proof->reason != NULL && !proof->unfinished && !proof_holds(proof));
}

static const char *advice_on(const struct candidate *candidate)
{
    if (candidate->state == CANDIDATE_REFUTED)
        return "The finding is dropped. Nothing that you did in your own VM is in a fresh one. If "
               "you still believe it, report it again with the same title, and a better script or "
               "none.";
    if (candidate->proof.unfinished)
        return "The finding is recorded. The script is not at fault, and a later review will run "
               "it.";
    if (candidate->proof.reason != NULL && !proof_holds(&candidate->proof))
        return "The finding is recorded without proof. To try a better script, report it again "
               "with the same title. If this shows that you were wrong, withdraw it.";
    return "The finding is recorded.";
}

static void try_claim(const struct reporter *reporter, struct candidate *candidate, struct buf *out)
{
    const struct team *team = reporter->team;
    bool is_proved = candidates_inherit_proof(reporter->candidates, candidate);
    if (!is_proved && candidates_have_proven_twin(reporter->candidates, candidate)) {
        buf_add_str(out, "Another agent has already proved this, so nothing was run.\n");
        return;
    }
    if (!is_proved && candidate->reproducer != NULL) {
        reporting_prove(team, candidate);
        proof_describe(&candidate->proof, MIN_OF(workbench_output_limit(team), OUTPUT_SHOWN_BYTES),
                       out);
    }
    /* Any other fix is never posted, so it is tried only if its finding is kept. And a slow test
     * suite must not take the time that finding and judging need. */
    if (proof_holds(&candidate->proof) && candidate_has_fix(candidate) &&
        budget_has_half_its_time(team->model->budget))
        fix_try(team, candidate, out);
}

bool reporting_report(const struct tool_call *call, struct error *err)
{
    struct reporter *reporter = call->context;
    const struct review *review = reporter->team->review;
    if (!candidates_count_report(reporter->candidates)) {
        record_skipped(review->record, "Only the first %d reports of a finding were taken.",
                       CANDIDATES_MAX_REPORTS);
        reporter->hindered = true;
        return error_set(err, ERR_REFUSED, "this review takes no more findings; finish now");
    }
    AUTO(candidate) candidate = NULL;
    if (!candidate_new(review, call->arguments, call->out, &candidate, err))
        return false;
    candidate->agent = reporter->agent;
    candidate->agent_index = reporter->agent_index;
    candidate->part = reporter->part;
    try_claim(reporter, candidate, call->out);

    *call->must_read |= can_be_mended(candidate);
    const char *advice = advice_on(candidate);
    bool taken = candidates_add(reporter->candidates, TAKE(candidate));
    buf_add_str(call->out, taken ? advice : "Your earlier report of this had proof, and stands.");
    return true;
}

bool reporting_withdraw(const struct tool_call *call, struct error *err)
{
    const struct reporter *reporter = call->context;
    AUTO_FREE char *path = NULL;
    if (!workbench_path(reporter->team->review, call->arguments, &path, err))
        return false;
    AUTO_FREE char *title = candidate_read_title(call->arguments);
    if (!candidates_withdraw(reporter->candidates, reporter->agent_index, path, title))
        return error_set(err, ERR_NOT_FOUND, "you have reported nothing with that path and title");
    buf_add_str(call->out, "Withdrawn.");
    return true;
}

bool reporting_finish(const struct tool_call *call, struct error *err)
{
    struct reporter *reporter = call->context;
    struct span summary = span_trim(json_span_at(call->arguments, "summary"));
    if (summary.len == 0)
        return error_set(err, ERR_INVALID, "`summary` is empty");
    if (lacks_evidence(reporter))
        return error_set(err, ERR_REFUSED,
                         "the checks have ended meanwhile; see what they showed, then call "
                         "`finish` again");
    reporter->hindered |= !workbench_is_whole(call->workbench);
    transcript_add_summary(reporter->transcript, summary);
    buf_add_str(call->out, "Recorded.");
    return true;
}
