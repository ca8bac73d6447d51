/* agents_recheck_earlier(): what this head does to the findings of earlier ones.
 * A finding that still stands is listed again. Otherwise any trivial push would
 * turn a proven regression into a green check. */
#include "app/review/agents/agents.h"
#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/findings/proof.h"
#include "app/review/agents/model/tools.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/thread.h"

#define SIDE_BY_SIDE 4

struct recheck {
    const struct review *review;
    struct snapshot *head; /* NULL if it could not be prepared */
    const json_t *findings;
    struct deadline by;
    struct recheck_outcome {
        bool fixed;
        json_t *standing;
    } * outcomes;
};

/* A script that never proved the fault cannot show that it is gone. */
static bool was_proved(const json_t *finding)
{
    return json_str_at(finding, "reproducer") != NULL &&
           (json_is_at(finding, "proof", proof_name(PROOF_REGRESSION)) ||
            json_is_at(finding, "proof", proof_name(PROOF_REPRODUCED)));
}

static enum showing run_again(const struct recheck *recheck, json_t *finding)
{
    struct record *record = recheck->review->record;
    record_progress(record, "running an earlier finding's reproducer");
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    bool ran = recheck->head != NULL &&
               proof_run_once(recheck->review, recheck->head, "reproducer:earlier",
                              json_str_at(finding, "reproducer"), recheck->by, &result, &err);
    enum showing showing = ran ? proof_showing(&result) : SHOWS_NOTHING;
    if (showing == SHOWS_FAULT)
        json_put(finding, "reproducer_head", proof_run_to_json(&result));
    if (showing == SHOWS_NOTHING)
        record_note(record, "An earlier finding's reproducer gave no result at this commit. Its "
                            "proof is from the commit at which it was found.");
    return showing;
}

/* Moves the finding to where its line is now. False if that line is gone, which
 * a file that cannot be read does not show. */
static bool follow_line(const struct review *review, json_t *finding)
{
    const char *path = json_str_at(finding, "path");
    AUTO_BUF file = BUF_INIT(TOOLS_FILE_MAX_BYTES);
    struct error err = {0};
    uint32_t line = 0;
    if (reader_read(review->reader, review->commits[SIDE_HEAD], path, &file, &err))
        line = fingerprint_find(fingerprint_path(review->diff, path), buf_span(&file),
                                json_str_at(finding, "fingerprint"));
    json_object_del(finding, "start_line");
    json_put_bool(finding, "in_diff",
                  line > 0 && diff_covers(diff_find(review->diff, path), line, line));
    if (line > 0)
        json_put_int(finding, "line", line);
    bool unreadable = err.kind != ERR_NONE && err.kind != ERR_NOT_FOUND && err.kind != ERR_INVALID;
    return line > 0 || unreadable;
}

static void recheck_one(void *context, size_t index)
{
    const struct recheck *recheck = context;
    AUTO_JSON finding = json_deep_copy(json_array_get(recheck->findings, index));
    /* What needed no model is found afresh by every review. */
    if (json_is_at(finding, "agent", "evidence") || json_str_at(finding, "path") == NULL ||
        json_str_at(finding, "fingerprint") == NULL)
        return;

    enum showing showing = was_proved(finding) ? run_again(recheck, finding) : SHOWS_NOTHING;
    recheck->outcomes[index].fixed = showing == SHOWS_CORRECT;
    if (showing == SHOWS_CORRECT || showing == SHOWS_ABSENT ||
        (!follow_line(recheck->review, finding) && showing != SHOWS_FAULT))
        return;
    /* The suggestion was tried on another commit. */
    json_object_del(finding, "suggestion");
    json_put_bool(finding, "fix_verified", false);
    json_put_bool(finding, "repeated", true);
    recheck->outcomes[index].standing = TAKE(finding);
}

void agents_recheck_earlier(const struct review *review, struct evidence *evidence, json_t *report)
{
    const json_t *findings = json_at(review->request, "earlier.findings");
    size_t count = json_array_size(findings);
    if (count == 0)
        return;
    AUTO_FREE struct recheck_outcome *outcomes = xcalloc(count, sizeof *outcomes);
    /* Most of the time that is left is for the new code. */
    struct recheck recheck = {review, NULL, findings, deadline_in(deadline_left_ms(review->by) / 4),
                              outcomes};
    bool sound = false;
    struct error ignored = {0};
    if (!evidence_snapshot(evidence, SIDE_HEAD, &recheck.head, &sound, &ignored) || !sound)
        recheck.head = NULL;

    thread_for_each(count, SIDE_BY_SIDE, recheck_one, &recheck);
    for (size_t i = 0; i < count; i++) {
        if (outcomes[i].fixed)
            json_push(report, "fixed",
                      json_incref(json_at(json_array_get(findings, i), "fingerprint")));
        else if (outcomes[i].standing != NULL)
            json_push(report, "findings", outcomes[i].standing);
    }
}
