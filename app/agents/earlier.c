/* agents_recheck_earlier(): which earlier findings this head mends. */
#include "app/agents/proof.h"
#include "app/review/agents.h"
#include "app/review/record.h"
#include "base/thread.h"

#define SIDE_BY_SIDE 4

struct recheck {
    const struct review *review;
    struct snapshot *head;
    const json_t *findings;
    struct deadline by;
    bool *passed; /* by finding */
};

/* A script that never proved the fault cannot show that it is gone. */
static bool was_proved(const json_t *finding)
{
    return json_str_at(finding, "reproducer") != NULL &&
           json_str_at(finding, "fingerprint") != NULL &&
           (json_is_at(finding, "proof", proof_name(PROOF_REGRESSION)) ||
            json_is_at(finding, "proof", proof_name(PROOF_REPRODUCED)));
}

static void recheck_one(void *context, size_t index)
{
    const struct recheck *recheck = context;
    const json_t *finding = json_array_get(recheck->findings, index);
    if (!was_proved(finding))
        return;
    struct record *record = recheck->review->record;
    record_progress(record, "running an earlier finding's reproducer");
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    if (proof_run_once(recheck->review, recheck->head, "reproducer:earlier",
                       json_str_at(finding, "reproducer"), recheck->by, &result, &err))
        recheck->passed[index] = proof_showing(&result) == SHOWS_CORRECT;
    else
        record_note(record, "An earlier finding's reproducer could not be run: %s.", err.message);
}

void agents_recheck_earlier(const struct review *review, struct evidence *evidence, json_t *report)
{
    const json_t *findings = json_at(review->request, "earlier.findings");
    size_t count = json_array_size(findings);
    if (count == 0)
        return;
    AUTO_FREE bool *passed = xcalloc(count, sizeof *passed);
    /* Most of the time that is left is for the new code. */
    struct recheck recheck = {review, NULL, findings, deadline_in(deadline_left_ms(review->by) / 4),
                              passed};
    bool sound = false;
    struct error err = {0};
    if (!evidence_snapshot(evidence, SIDE_HEAD, &recheck.head, &sound, &err) || !sound) {
        record_note(review->record,
                    "Earlier findings were not checked again, as head could not be prepared.");
        return;
    }
    thread_for_each(count, SIDE_BY_SIDE, recheck_one, &recheck);
    for (size_t i = 0; i < count; i++) {
        if (passed[i])
            json_push(report, "fixed",
                      json_text(json_span_at(json_array_get(findings, i), "fingerprint")));
    }
}
