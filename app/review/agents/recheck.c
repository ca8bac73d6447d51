#include "app/review/agents/recheck.h"

#include "app/review/agents/findings/fingerprint.h"
#include "app/review/agents/findings/proof.h"
#include "app/review/agents/model/workbench.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/thread.h"

#define SIDE_BY_SIDE 4

struct recheck {
    const struct review *review;
    struct snapshot *head; /* NULL if it could not be prepared */
    struct deadline by;
    struct sighting *sightings; /* one for each entry of the history */
};

static void run_again(const struct recheck *recheck, const struct finding *finding,
                      struct sighting *sighting)
{
    struct record *record = recheck->review->record;
    record_progress(record, "running an earlier finding's reproducer");
    AUTO_VM_RESULT result = {0};
    struct error err = {0};
    if (recheck->head != NULL &&
        proof_run_once(recheck->review, recheck->head, "reproducer:earlier", finding->reproducer,
                       recheck->by, &result, &err))
        sighting->result = proof_read_run(&result);
    if (sighting->result == SCRIPT_SHOWS_FAULT)
        sighting->run = proof_keep_run(&result);
    if (sighting->result == SCRIPT_UNCLEAR)
        record_note(record, "An earlier finding's reproducer gave no result at this commit. Its "
                            "proof is from the commit at which it was found.");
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
    sighting->in_diff = line > 0 && diff_covers(diff_find(review->diff, finding->path), line, line);
}

static void recheck_one(void *context, size_t index)
{
    const struct recheck *recheck = context;
    const struct history_entry *entry = &recheck->review->request->earlier->findings[index];
    if (!history_follows(entry))
        return;
    /* A script that never proved the fault cannot show that it is gone. */
    if (finding_is_proven(&entry->finding) && entry->finding.reproducer != NULL)
        run_again(recheck, &entry->finding, &recheck->sightings[index]);
    find_line(recheck->review, &entry->finding, &recheck->sightings[index]);
}

void recheck_earlier(const struct review *review, struct evidence *evidence, struct report *report)
{
    const struct history *history = review->request->earlier;
    if (history == NULL || history->count == 0)
        return;
    AUTO_FREE struct sighting *sightings = xcalloc(history->count, sizeof *sightings);
    /* Most of the time that is left is for the new code. */
    struct recheck recheck = {review, NULL, deadline_in(deadline_left_ms(review->by) / 4),
                              sightings};
    bool sound = false;
    struct error ignored = {0};
    if (!evidence_snapshot(evidence, SIDE_HEAD, &recheck.head, &sound, &ignored) || !sound)
        recheck.head = NULL;
    thread_for_each(history->count, SIDE_BY_SIDE, recheck_one, &recheck);

    for (size_t i = 0; i < history->count; i++) {
        if (history_follows(&history->findings[i]))
            history_report_sighting(&history->findings[i], &sightings[i], report);
    }
}
