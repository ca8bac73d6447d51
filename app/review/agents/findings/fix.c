#include "app/review/agents/findings/fix.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/lines.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"

#define BEFORE_PATH "/tmp/glovebox-fix.before"
#define AFTER_PATH "/tmp/glovebox-fix.after"

EMBED(merge_fix_script, "guest/tools/merge-fix.sh")

/* The checkout's file may have edits from the base branch, which head's lacks. */
static bool merge_into_checkout(const struct review *review, const char *path, struct span before,
                                struct span after, struct guest *guest, struct error *err)
{
    const char *const arguments[] = {
        REVIEW_CHECKOUT, review->tested[SIDE_HEAD], path, BEFORE_PATH, AFTER_PATH, NULL};
    return vm_write_file(guest_vm(guest), BEFORE_PATH, before, err) &&
           vm_write_file(guest_vm(guest), AFTER_PATH, after, err) &&
           guest_tool(guest, merge_fix_script(), arguments, NULL, err);
}

/* The file comes from the reader, so that it is what the commit would hold. */
static bool apply(const struct review *review, const struct candidate *candidate,
                  struct guest *guest, struct error *err)
{
    AUTO_BUF before = BUF_INIT(WORKBENCH_FILE_MAX_BYTES);
    if (!reader_read(review->reader, review->commits[SIDE_HEAD], candidate->path, &before, err))
        return false;
    AUTO_BUF after = BUF_INIT(2 * WORKBENCH_FILE_MAX_BYTES);
    lines_replace(&after, buf_span(&before), candidate->start_line, candidate->line,
                  span_of(candidate->suggestion));
    if (strcmp(review->tested[SIDE_HEAD], review->commits[SIDE_HEAD]) != 0)
        return merge_into_checkout(review, candidate->path, buf_span(&before), buf_span(&after),
                                   guest, err);
    AUTO_FREE char *path = xasprintf(REVIEW_CHECKOUT "/%s", candidate->path);
    return vm_write_file(guest_vm(guest), path, buf_span(&after), err);
}

static bool build_with_fix(const struct team *team, const struct candidate *candidate,
                           struct snapshot **out, struct error *err)
{
    struct snapshot *head = NULL;
    AUTO(guest) guest = NULL;
    bool built = false;
    if (!evidence_snapshot(team->evidence, SIDE_HEAD, &head, NULL, err) ||
        !guest_start_to_save(team->review, head, TIER_TASK, "fix", &guest, err) ||
        !apply(team->review, candidate, guest, err) ||
        !evidence_rebuild(team->evidence, guest, &built, err))
        return false;
    if (!built)
        return error_set(err, ERR_INVALID, "the build fails with it");
    return guest_snapshot(TAKE(guest), out, err);
}

static bool check_mends(const struct team *team, const struct candidate *candidate,
                        struct snapshot *fixed, struct error *err)
{
    AUTO_VM_RESULT result = {0};
    if (!proof_run_once(team->review, fixed, "reproducer:fix", candidate->reproducer,
                        budget_deadline(team->model->budget), &result, err))
        return false;
    return proof_read_run(&result) == SCRIPT_PASSES ||
           error_set(err, ERR_INVALID, "the reproducer does not pass with it");
}

static bool check_fix(const struct team *team, const struct candidate *candidate, struct error *err)
{
    if (!candidate->confirmed)
        return error_set(err, ERR_INVALID, "the finding was not confirmed");
    if (deadline_passed(budget_deadline(team->model->budget)))
        return error_set(err, ERR_TIMEOUT, "there was no time to try it");

    AUTO(snapshot) fixed = NULL;
    const char *broken = NULL;
    if (!build_with_fix(team, candidate, &fixed, err))
        return false;
    if (proof_holds(&candidate->proof) && !check_mends(team, candidate, fixed, err))
        return false;
    if (!evidence_recheck(team->evidence, fixed, &broken, err))
        return false;
    return broken == NULL || error_set(err, ERR_INVALID, "it breaks the check %s", broken);
}

void fix_try(const struct team *team, struct candidate *candidate)
{
    struct error err = {0};
    record_progress(team->review->record, "trying a suggested fix");
    if (check_fix(team, candidate, &err)) {
        candidate->fix_verified = proof_holds(&candidate->proof);
        return;
    }
    free(TAKE(candidate->suggestion));
    candidate->why_no_suggestion = xstrdup(err.message);
}
