#include "app/review/agents/recheck.h"

#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/findings/proof.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/thread.h"

#define SIDE_BY_SIDE 2

struct recheck {
    const struct review *review;
    struct evidence *evidence;
    bool head_is_broken;
    struct deadline by;

    /* One of each for each entry of the history. */
    struct sighting *sightings;
    struct proof *proofs;
};

static void prove_again(const struct recheck *recheck, const struct finding *finding,
                        struct proof *proof, struct sighting *sighting)
{
    struct record *record = recheck->review->record;
    record_progress(record, "running an earlier finding's reproducer");
    /* A regression is not made a lesser thing by a base that has stopped building. */
    uint32_t line = (uint32_t)sighting->line;
    bool is_new = finding_grade(finding) != PROOF_REGRESSION &&
                  proof_code_is_new(diff_find(recheck->review->diff, finding->path), line, line);
    struct error err = {0};
    if (!proof_run(recheck->review, recheck->evidence, finding->reproducer, is_new, recheck->by,
                   proof, &err)) {
        record_skipped(record, "An earlier finding's reproducer could not be run %s.", err.message);
        sighting->ungraded = proof->unfinished;
        return;
    }
    sighting->result = proof_read_run(&proof->results[SIDE_HEAD]);
    if (sighting->result != SCRIPT_SHOWS_FAULT)
        return;
    sighting->grade = proof->grade;
    sighting->runs[SIDE_HEAD] = proof_keep_run(proof, SIDE_HEAD);
    sighting->runs[SIDE_BASE] = proof_keep_run(proof, SIDE_BASE);
    sighting->ungraded = proof->base_is_broken && finding_grade(finding) != PROOF_UNPROVEN;
    if (sighting->ungraded)
        record_skipped(record,
                       "Base could not be built, so an earlier proof could not be repeated.");
}

static void find_line(const struct review *review, const struct finding *finding,
                      struct sighting *sighting)
{
    AUTO_BUF file = BUF_INIT(WORKBENCH_FILE_MAX_BYTES);
    struct error err = {0};
    if (!reader_read(review->reader, review->commits[SIDE_HEAD], finding->path, &file, &err)) {
        /* A file that cannot be read may still have the line. */
        sighting->line_is_gone = err.kind == ERR_NOT_FOUND || err.kind == ERR_INVALID;
        return;
    }
    uint32_t line = fingerprint_find(fingerprint_path(review->diff, finding->path), buf_span(&file),
                                     finding->fingerprint);
    sighting->line = line;
    sighting->line_is_gone = line == 0;
    if (line > 0)
        fingerprint_code(buf_span(&file), line, sighting->code_id);
    sighting->in_diff = line > 0 && diff_covers(diff_find(review->diff, finding->path), line, line);
}

static void recheck_one(void *context, size_t index)
{
    const struct recheck *recheck = context;
    const struct history_entry *entry = &recheck->review->request->earlier->findings[index];
    if (!history_follows(entry))
        return;
    find_line(recheck->review, &entry->finding, &recheck->sightings[index]);
    if (history_reruns(entry) && !recheck->head_is_broken)
        prove_again(recheck, &entry->finding, &recheck->proofs[index], &recheck->sightings[index]);
}

static void report_one(const struct recheck *recheck, size_t index, struct candidates *unjudged,
                       struct report *report)
{
    const struct history_entry *entry = &recheck->review->request->earlier->findings[index];
    struct sighting *sighting = &recheck->sightings[index];
    struct proof *proof = &recheck->proofs[index];
    report->transient |= proof->lost;
    const struct finding *standing = history_report_sighting(entry, sighting, report);
    if (standing == NULL || sighting->ungraded)
        return;
    if (sighting->result == SCRIPT_UNCLEAR && finding_grade(standing) != PROOF_UNPROVEN)
        record_note(recheck->review->record,
                    "An earlier finding's reproducer gave no result at this commit. Its proof is "
                    "from an earlier one.");
    if (standing->confirmed || entry->state == FINDING_DISMISSED)
        return;

    struct candidate *candidate = candidate_from_earlier(standing, entry->finding.agent);
    candidate->proof = *proof;
    *proof = (struct proof){0};
    if (candidate->reproducer != NULL && candidate->proof.reason == NULL)
        candidate->proof.reason = "The script was not run at this commit.";
    *ARRAY_PUSH(unjudged->items, unjudged->count) = candidate;
}

static bool is_head_broken(struct evidence *evidence)
{
    struct snapshot *head = NULL;
    bool sound = false;
    struct error ignored = {0};
    return evidence_snapshot(evidence, SIDE_HEAD, &head, &sound, &ignored) && !sound;
}

void recheck_earlier(const struct review *review, struct evidence *evidence,
                     struct candidates *unjudged, struct report *report)
{
    const struct history *history = review->request->earlier;
    if (history == NULL || history->count == 0)
        return;
    AUTO_FREE struct sighting *sightings = xcalloc(history->count, sizeof *sightings);
    AUTO_FREE struct proof *proofs = xcalloc(history->count, sizeof *proofs);
    struct recheck recheck = {
        .review = review,
        .evidence = evidence,
        .head_is_broken = is_head_broken(evidence),
        /* The rest of the time is for the new code. */
        .by = deadline_in(deadline_left_ms(review->by) / 2),
        .sightings = sightings,
        .proofs = proofs,
    };
    thread_for_each(history->count, SIDE_BY_SIDE, recheck_one, &recheck);

    for (size_t i = 0; i < history->count; i++) {
        if (history_follows(&history->findings[i]))
            report_one(&recheck, i, unjudged, report);
        proof_release(&proofs[i]);
    }
}
