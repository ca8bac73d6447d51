#include "app/worker/runs/schedule.h"

#include <inttypes.h>
#include <string.h>

#include "app/worker/runs/comeback.h"
#include "base/crypto.h"
#include "base/log.h"

/* A pull request's reviews share a lane, so each sees what the last one posted. */
static char *pull_lane(enum run_kind kind, struct pull_key key)
{
    return xasprintf("%s:%" PRId64 ":%" PRId64, kind == RUN_REVIEW ? "review" : "reply",
                     key.repository_id, key.number);
}

static char *merge_lane(int64_t repository_id, const char *head)
{
    return xasprintf("merge:%" PRId64 ":%s", repository_id, head);
}

static struct run new_run(enum run_kind kind, const struct origin *origin, int64_t pull_number,
                          const char *head)
{
    return (struct run){
        .kind = kind,
        .installation_id = origin->installation_id,
        .repository_id = origin->repository_id,
        .repository = xstrdup(origin->repository),
        .pull_number = pull_number,
        .head = xstrdup(head),
        .delivery = xstrdup(origin->delivery),
    };
}

struct job_spec schedule_place(const struct run *run)
{
    return (struct job_spec){
        .queue = JOB_REVIEW,
        .repository_id = run->repository_id,
        .author = run->spec.author,
        .alone = run->spec.fork && !run->spec.commanded,
    };
}

/* `job` has the queue, and any delay or yielding. */
static bool add_job(struct db *db, const struct origin *origin, const struct run *run,
                    struct job_spec job, struct error *err)
{
    struct pull_key key = {run->repository_id, run->pull_number};
    AUTO_FREE char *lane = run->kind == RUN_MERGE ? merge_lane(run->repository_id, run->head)
                                                  : pull_lane(run->kind, key);
    job.lane = lane;
    job.installation_id = run->installation_id;
    job.repository_id = run->repository_id;
    job.delivery = origin->delivery;
    job.run_id = run->id;
    log_info("queueing %s %s of %s at %.12s", run_kind_name(run->kind), run->id, run->repository,
             run->head);
    return jobs_add(db, &job, err);
}

static bool stop_lane(struct db *db, enum run_kind kind, struct pull_key key, enum job_stop why,
                      struct error *err)
{
    AUTO_FREE char *lane = pull_lane(kind, key);
    return jobs_stop(db, lane, why, err);
}

bool schedule_cancel(struct db *db, struct pull_key key, struct error *err)
{
    return stop_lane(db, RUN_REVIEW, key, JOB_CANCELLED, err) &&
           stop_lane(db, RUN_COMMAND, key, JOB_CANCELLED, err);
}

bool schedule_lock(struct db *db, const struct origin *origin, const struct github_pull *pull,
                   struct pull_state *out, struct error *err)
{
    struct pull_key key = {origin->repository_id, pull->number};
    return pulls_lock(db, key, origin->installation_id, pull->head_sha, pull->updated_ms, out,
                      err) &&
           pulls_set_open_fork(db, key, pull->open && pull->fork, err);
}

static void digest_facts(const struct github_pull *pull, char out[static SHA256_HEX_SIZE])
{
    AUTO_BUF facts = BUF_INIT(MIB);
    buf_addf(&facts, "%d", pull->draft);
    for (size_t i = 0; i < pull->labels.len; i++)
        buf_addf(&facts, "\n%s", pull->labels.items[i]);
    crypto_sha256_hex(buf_span(&facts), out);
}

void schedule_note_pull(struct run_spec *spec, const struct github_pull *pull)
{
    char facts[SHA256_HEX_SIZE];
    digest_facts(pull, facts);
    free(spec->facts);
    free(spec->base_ref);
    free(spec->author);
    spec->facts = xstrdup(facts);
    spec->base_ref = xstrdup(pull->base_ref);
    spec->author = codec_optional(pull->author);
    spec->fork = pull->fork;
    spec->draft = pull->draft;
}

/* A run that was asked to stop counts as stopped, though its worker may not know yet. */
static bool latest_review(struct db *db, struct pull_key key, const char *head, struct run *out,
                          struct error *err)
{
    AUTO_FREE char *lane = pull_lane(RUN_REVIEW, key);
    bool wanted = false;
    if (!runs_latest_review(db, key.repository_id, key.number, head, out, err) ||
        !jobs_is_wanted(db, lane, out->id, &wanted, err))
        return false;
    if (run_is_active(out) && !wanted)
        out->state = RUN_CANCELLED;
    return true;
}

static bool is_of_same_change(const struct run *run, const struct origin *origin,
                              const struct github_pull *pull)
{
    /* After a transfer, a run of the old installation can no longer get a token. */
    bool stranded = run->installation_id != origin->installation_id &&
                    (run_is_active(run) || run->state == RUN_FAILED);
    return run->id[0] && !stranded && strcmp(run->head, pull->head_sha) == 0 &&
           span_is(span_of(run->spec.base_ref), pull->base_ref);
}

static bool have_facts_changed(const struct run *last, const struct github_pull *pull)
{
    char facts[SHA256_HEX_SIZE];
    digest_facts(pull, facts);
    return !span_is(span_of(last->spec.facts), facts);
}

/* Whether the change that `last` was about needs another review. */
static bool is_due_again(const struct run *last, const struct github_pull *pull,
                         enum review_trigger trigger)
{
    bool facts_changed = have_facts_changed(last, pull);

    switch (last->state) {
    case RUN_QUEUED:
    case RUN_RUNNING:
        /* It may be about to be skipped for a reason that has just gone. */
        return facts_changed && last->started_ms == 0 && !last->spec.commanded;
    case RUN_SKIPPED:
        return facts_changed || trigger >= TRIGGER_REDELIVERY;
    case RUN_FAILED:
        return trigger >= TRIGGER_REDELIVERY;
    case RUN_CANCELLED:
        return trigger >= TRIGGER_RESUME;
    case RUN_SUPERSEDED:
        return true;
    default:
        return false;
    }
}

bool schedule_republish(struct db *db, const struct origin *origin, const char *run_id,
                        bool *queued, struct error *err)
{
    AUTO_RUN run = {0};
    if (!runs_get(db, run_id, &run, err))
        return false;
    *queued = run.state == RUN_FAILED && report_has_result(run.report);
    return !*queued || schedule_conclude_anew(db, origin, &run, err);
}

bool schedule_conclude_anew(struct db *db, const struct origin *origin, const struct run *run,
                            struct error *err)
{
    return runs_reopen(db, run->id, err) &&
           add_job(db, origin, run, (struct job_spec){.queue = JOB_QUICK}, err);
}

bool schedule_restate(struct db *db, const struct origin *origin, const struct github_pull *pull,
                      struct error *err)
{
    AUTO_RUN last = {0};
    struct pull_key key = {origin->repository_id, pull->number};
    if (!latest_review(db, key, pull->head_sha, &last, err))
        return false;
    bool has_result = last.state == RUN_COMPLETED || last.state == RUN_PARTIAL ||
                      (last.state == RUN_SKIPPED && !have_facts_changed(&last, pull));
    bool stands = pull->open && has_result && is_of_same_change(&last, origin, pull);
    return !stands || schedule_conclude_anew(db, origin, &last, err);
}

static bool add_review(struct db *db, const struct origin *origin, const struct github_pull *pull,
                       bool paused, struct error *err)
{
    AUTO_RUN run = new_run(RUN_REVIEW, origin, pull->number, pull->head_sha);
    schedule_note_pull(&run.spec, pull);
    run.spec.paused = paused;
    return runs_add(db, &run, err) &&
           add_job(db, origin, &run, (struct job_spec){.queue = JOB_QUICK}, err);
}

/* No review starts, but a check that the head earned on other terms must not stay in force. */
static bool follow_paused(struct db *db, const struct origin *origin,
                          const struct github_pull *pull, const struct run *last, bool shared,
                          struct error *err)
{
    struct pull_key key = {origin->repository_id, pull->number};
    bool was_let_off = last->state == RUN_SKIPPED && have_facts_changed(last, pull);
    if (is_of_same_change(last, origin, pull) && !was_let_off && !shared)
        return true;
    if (!stop_lane(db, RUN_REVIEW, key, JOB_SUPERSEDED, err))
        return false;
    return add_review(db, origin, pull, true, err) &&
           stop_lane(db, RUN_REVIEW, key, JOB_CANCELLED, err);
}

static bool shares_head(struct db *db, struct pull_key key, const char *head, bool *out,
                        struct error *err)
{
    AUTO_STRLIST others = {0};
    int64_t newest_check = 0;
    if (!runs_sharing_commit(db, key.repository_id, key.number, head, &others, &newest_check, err))
        return false;
    *out = others.len > 0;
    return true;
}

bool schedule_follow(struct db *db, const struct origin *origin, const struct github_pull *pull,
                     bool paused, enum review_trigger trigger, struct error *err)
{
    struct pull_key key = {origin->repository_id, pull->number};
    if (!pull->open)
        return schedule_cancel(db, key, err);

    AUTO_RUN last = {0};
    if (!latest_review(db, key, pull->head_sha, &last, err))
        return false;

    /* While it was closed, another pull request may have put a pass on its head. */
    bool shared = false;
    if (trigger == TRIGGER_RESUME && !shares_head(db, key, pull->head_sha, &shared, err))
        return false;
    if (paused)
        return follow_paused(db, origin, pull, &last, shared, err);

    bool same = is_of_same_change(&last, origin, pull);
    if (same && !shared && !is_due_again(&last, pull, trigger))
        return true;
    if (!stop_lane(db, RUN_REVIEW, key, JOB_SUPERSEDED, err))
        return false;

    bool queued = false;
    if (same && !schedule_republish(db, origin, last.id, &queued, err))
        return false;
    return queued || add_review(db, origin, pull, false, err);
}

/* Sets *found if the last review serves for `wanted`, as it is or by being published. */
static bool reuse_review(struct db *db, const struct origin *origin, const struct github_pull *pull,
                         const struct run *wanted, char run_id[static RUN_ID_SIZE], bool *found,
                         struct error *err)
{
    AUTO_RUN last = {0};
    struct pull_key key = {origin->repository_id, pull->number};
    if (!latest_review(db, key, pull->head_sha, &last, err))
        return false;
    if (!is_of_same_change(&last, origin, pull))
        return true;
    memcpy(run_id, last.id, RUN_ID_SIZE);

    if (run_is_active(&last)) {
        *found = codec_equal(&run_spec_shape, &last.spec, &wanted->spec);
        return true;
    }
    bool is_plain = !wanted->spec.full && !wanted->spec.agent && !last.spec.agent;
    return !is_plain || schedule_republish(db, origin, last.id, found, err);
}

bool schedule_command(struct db *db, const struct origin *origin, const struct github_pull *pull,
                      enum run_kind kind, const struct run_spec *asked,
                      char run_id[static RUN_ID_SIZE], struct error *err)
{
    AUTO_RUN run = new_run(kind, origin, pull->number, pull->head_sha);
    codec_copy(&run_spec_shape, asked, &run.spec);
    run.spec.commanded = true;
    schedule_note_pull(&run.spec, pull);

    if (kind == RUN_REVIEW) {
        struct pull_key key = {origin->repository_id, pull->number};
        bool found = false;
        if (!reuse_review(db, origin, pull, &run, run_id, &found, err))
            return false;
        if (found)
            return true;
        if (!stop_lane(db, RUN_REVIEW, key, JOB_SUPERSEDED, err))
            return false;
    }
    if (!runs_add(db, &run, err))
        return false;
    memcpy(run_id, run.id, RUN_ID_SIZE);
    struct job_spec job =
        kind == RUN_REVIEW ? (struct job_spec){.queue = JOB_QUICK} : schedule_place(&run);
    return add_job(db, origin, &run, job, err);
}

bool schedule_comeback(struct db *db, const struct run *run, struct error *err)
{
    int64_t delay_ms = comeback_later_ms(run->report, &run->spec);
    if (delay_ms < 0)
        return true;
    const struct origin origin = {run->installation_id, run->repository_id, run->repository,
                                  run->delivery};
    AUTO_RUN next = new_run(RUN_REVIEW, &origin, run->pull_number, run->head);
    codec_copy(&run_spec_shape, &run->spec, &next.spec);
    next.spec.full = false;
    next.spec.comebacks++;
    struct job_spec job = schedule_place(&next);
    job.yields = true;
    job.delay_ms = delay_ms;
    return runs_add(db, &next, err) && add_job(db, &origin, &next, job, err);
}

bool schedule_merge(struct db *db, const struct origin *origin, const char *head,
                    const struct run_spec *target, bool again, struct error *err)
{
    AUTO_RUN last = {0};
    if (!runs_latest_of_commit(db, RUN_MERGE, origin->repository_id, head, &last, err))
        return false;
    bool answered = last.state == RUN_COMPLETED || last.state == RUN_PARTIAL;
    if (run_is_active(&last) || (answered && !again))
        return true;

    AUTO_RUN run = new_run(RUN_MERGE, origin, 0, head);
    run.spec.base = codec_optional(target->base);
    run.spec.base_ref = codec_optional(target->base_ref);
    run.spec.commanded = true;
    return runs_add(db, &run, err) &&
           add_job(db, origin, &run, (struct job_spec){.queue = JOB_QUICK}, err);
}

bool schedule_cancel_merge(struct db *db, int64_t repository_id, const char *head,
                           struct error *err)
{
    AUTO_FREE char *lane = merge_lane(repository_id, head);
    AUTO_RUN last = {0};
    if (!jobs_stop(db, lane, JOB_CANCELLED, err) ||
        !runs_latest_of_commit(db, RUN_MERGE, repository_id, head, &last, err))
        return false;
    if (!last.id[0] || run_is_active(&last))
        return true;
    last.spec.dequeued = true;
    return runs_save_spec(db, &last, err);
}

bool schedule_failed_review(struct db *db, const struct origin *origin, int64_t pull_number,
                            const char *head, const char *error, struct error *err)
{
    AUTO_RUN run = new_run(RUN_REVIEW, origin, pull_number, head);
    run.error = xstrdup(error);
    return runs_add(db, &run, err) && runs_save(db, &run, err) &&
           add_job(db, origin, &run, (struct job_spec){.queue = JOB_QUICK}, err);
}

bool schedule_record_failure(struct db *db, const struct origin *origin, int64_t pull_number,
                             const char *error, struct error *err)
{
    AUTO_RUN run = new_run(RUN_DELIVERY, origin, pull_number, "");
    run.state = RUN_FAILED;
    run.error = xstrdup(error);
    return runs_add(db, &run, err) && runs_save(db, &run, err);
}
