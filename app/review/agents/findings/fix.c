#include "app/review/agents/findings/fix.h"

#include <string.h>

#include "app/review/agents/model/workbench.h"
#include "app/review/agents/text/fence.h"
#include "app/review/agents/text/lines.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"

#define BEFORE_PATH "/tmp/glovebox-fix.before"
#define AFTER_PATH "/tmp/glovebox-fix.after"
#define PATCH_PATH "/tmp/glovebox-fix.patch"
#define OUTPUT_SHOWN_BYTES (2 * KIB)

EMBED(merge_fix_script, "guest/tools/merge-fix.sh")
EMBED(apply_patch_script, "guest/tools/apply-patch.sh")
EMBED(stop_services_script, "guest/tools/stop-services.sh")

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
static bool apply_suggestion(const struct review *review, const struct candidate *candidate,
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

static bool apply_patch(const struct review *review, const char *patch, struct guest *guest,
                        struct error *err)
{
    const char *const arguments[] = {REVIEW_CHECKOUT, review->commits[SIDE_HEAD], PATCH_PATH, NULL};
    return vm_write_file(guest_vm(guest), PATCH_PATH, span_of(patch), err) &&
           guest_tool(guest, apply_patch_script(), arguments, NULL, err);
}

/* ERR_REFUSED if they do not start. */
static bool restart_services(const struct review *review, struct guest *guest, struct error *err)
{
    AUTO_VM_RESULT result = {0};
    if (!guest_tool(guest, stop_services_script(), (const char *const[]){NULL}, NULL, err) ||
        !guest_script(guest, NULL, review->config->services, NULL, 0, &result, err))
        return false;
    return (result.exit_code == 0 && !result.timed_out) ||
           error_set(err, ERR_REFUSED, "`services` fails with it");
}

/* A script that makes a database, say, can be run only once. */
static bool services_run_only_once(const struct review *review, struct snapshot *head)
{
    AUTO(guest) guest = NULL;
    struct error err = {0};
    return guest_start(review, head, TIER_TASK, "fix", &guest, &err) &&
           !restart_services(review, guest, &err) && err.kind == ERR_REFUSED;
}

static bool build_with_fix(const struct team *team, const struct candidate *candidate,
                           struct snapshot *head, bool restart, struct snapshot **out,
                           struct error *err)
{
    const struct review *review = team->review;
    AUTO(guest) guest = NULL;
    if (!guest_start_to_save(review, head, TIER_TASK, "fix", &guest, err))
        return false;
    bool applied = candidate->patch != NULL ? apply_patch(review, candidate->patch, guest, err)
                                            : apply_suggestion(review, candidate, guest, err);
    bool built = false;
    if (!applied || !evidence_rebuild(team->evidence, guest, &built, err))
        return false;
    if (!built)
        return error_set(err, ERR_INVALID, "the build fails with it");
    if (restart && !restart_services(review, guest, err))
        return false;
    return guest_snapshot(TAKE(guest), out, err);
}

static bool prepare_with_fix(const struct team *team, const struct candidate *candidate,
                             struct snapshot **out, struct error *err)
{
    struct snapshot *head = NULL;
    if (!evidence_snapshot(team->evidence, SIDE_HEAD, &head, NULL, err))
        return false;
    /* Those that were detected are databases, which no fix can alter. */
    bool restart = span_of(team->review->config->services).len > 0;
    if (build_with_fix(team, candidate, head, restart, out, err))
        return true;
    if (!restart || err->kind != ERR_REFUSED || !services_run_only_once(team->review, head))
        return false;
    return build_with_fix(team, candidate, head, false, out, err);
}

static bool check_mends(const struct team *team, const struct candidate *candidate,
                        struct snapshot *fixed, struct buf *out, struct error *err)
{
    AUTO_VM_RESULT result = {0};
    if (!proof_run_once(team->review, fixed, "reproducer:fix", candidate->reproducer,
                        budget_deadline(team->model->budget), &result, err))
        return false;
    if (proof_read_run(&result) == SCRIPT_PASSES)
        return true;
    if (out != NULL)
        proof_describe_run("With the fix", &result, OUTPUT_SHOWN_BYTES, out);
    return error_set(err, ERR_INVALID, "the reproducer does not pass with it");
}

static bool check_fix(const struct team *team, const struct candidate *candidate, struct buf *out,
                      struct error *err)
{
    if (deadline_passed(budget_deadline(team->model->budget)))
        return error_set(err, ERR_TIMEOUT, "there was no time to try it");

    AUTO(snapshot) fixed = NULL;
    const char *broken = NULL;
    if (!prepare_with_fix(team, candidate, &fixed, err))
        return false;
    if (proof_holds(&candidate->proof) && !check_mends(team, candidate, fixed, out, err))
        return false;
    if (!evidence_recheck(team->evidence, fixed, &broken, err))
        return false;
    return broken == NULL || error_set(err, ERR_INVALID, "it breaks the check %s", broken);
}

void fix_try(const struct team *team, struct candidate *candidate, struct buf *out)
{
    struct error err = {0};
    record_progress(team->review->record, "trying a suggested fix");
    candidate->fix_works = check_fix(team, candidate, out, &err);
    if (!candidate->fix_works)
        candidate_withhold_fix(candidate, err.message);
    if (out == NULL)
        return;
    if (candidate->fix_works) {
        buf_add_str(out, "The fix works.\n");
        return;
    }
    buf_add_str(out,
                "The fix is withheld. To mend it, report again with the same title; you may leave "
                "out the reproducer.\n");
    fence_add(out, "output", span_of(err.message), OUTPUT_SHOWN_BYTES);
}
