#include "app/worker/health.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "app/protocol/health.h"
#include "app/protocol/metrics.h"
#include "app/store/inbox/inbox.h"
#include "app/store/work/totals.h"
#include "app/worker/jobs/faults.h"
#include "base/frame.h"
#include "base/log.h"
#include "base/thread.h"

struct health_reporter {
    const struct settings *settings;
    int fd;
    pthread_t thread;
    struct db *db;
    struct inbox_reader *inbox;
};

static void add_counts(struct buf *out, const struct run_counts *counts, int64_t deliveries)
{
    metrics_add(out, "deliveries_waiting", "Stored deliveries that no worker has read yet.",
                deliveries);
    metrics_describe(out, "jobs", "Jobs in the queue.");
    metrics_add_labelled(out, "jobs", "state", "waiting", counts->jobs_waiting);
    metrics_add_labelled(out, "jobs", "state", "running", counts->jobs_running);
    metrics_add(out, "oldest_waiting_job_seconds", "How long the oldest job has waited.",
                counts->oldest_waiting_ms / SECOND_MS);
    metrics_describe(out, "runs", "Runs whose records are kept.");
    for (enum run_state state = 0; state < RUN_STATE_COUNT; state++)
        metrics_add_labelled(out, "runs", "state", run_state_name(state), counts->by_state[state]);
    metrics_describe(out, "model_tokens", "Tokens used by the runs whose records are kept.");
    metrics_add_labelled(out, "model_tokens", "direction", "input", counts->input_tokens);
    metrics_add_labelled(out, "model_tokens", "direction", "output", counts->output_tokens);
}

static void add_findings(struct buf *out, const struct finding_counts *findings)
{
    metrics_describe(out, "findings", "Findings of the runs whose records are kept.");
    metrics_add_labelled(out, "findings", "state", "posted", findings->posted);
    metrics_add_labelled(out, "findings", "state", "fixed", findings->fixed);
    metrics_add_labelled(out, "findings", "state", "dismissed", findings->dismissed);
}

static bool gather(struct health_reporter *r, struct buf *out, struct error *err)
{
    struct run_counts counts = {0};
    struct finding_counts findings = {0};
    int64_t deliveries = 0;
    if (r->db == NULL && !db_open(r->settings, &work_schema, DB_READ, &r->db, err))
        return false;
    if (r->inbox == NULL && !inbox_reader_open(r->settings, r->db, &r->inbox, err))
        return false;
    if (!runs_count(r->db, &counts, err) || !inbox_count(r->inbox, &deliveries, err))
        return false;
    if (!totals_count_findings(r->db, &findings, err))
        return false;
    add_counts(out, &counts, deliveries);
    add_findings(out, &findings);
    return true;
}

/* True if there is none. */
static bool add_faults(struct buf *out)
{
    bool any = false;
    metrics_describe(out, "worker_fault", "1 while this keeps the worker from taking jobs.");
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++) {
        bool present = faults_has(fault);
        metrics_add_labelled(out, "worker_fault", "cause", fault_name(fault), present);
        any |= present;
    }
    return !any;
}

static void *report(void *context)
{
    struct health_reporter *r = context;
    struct error err = {0};
    for (char question; io_read_exact(r->fd, &question, 1, DEADLINE_NEVER, &err);) {
        AUTO_BUF metrics = BUF_INIT(METRICS_MAX_BYTES);
        bool gathered = gather(r, &metrics, &err);
        if (!gathered)
            log_debug("not ready: %s", err.message);
        if (r->db != NULL && db_is_damaged(r->db) && !gathered)
            faults_set(FAULT_DATABASE, err.message);
        bool ready = add_faults(&metrics) && gathered;
        if (!frame_write(r->fd, ready ? HEALTH_READY : HEALTH_NOT_READY, buf_span(&metrics),
                         DEADLINE_NEVER, &err))
            break;
    }
    return NULL;
}

bool health_reporter_start(const struct settings *settings, int fd, struct health_reporter **out,
                           struct error *err)
{
    AUTO_FREE struct health_reporter *r = xcalloc(1, sizeof *r);
    *r = (struct health_reporter){.settings = settings, .fd = fd};
    if (!thread_start(report, r, &r->thread, err))
        return false;
    *out = TAKE(r);
    return true;
}

void health_reporter_free(struct health_reporter *reporter)
{
    if (reporter == NULL)
        return;
    shutdown(reporter->fd, SHUT_RDWR);
    pthread_join(reporter->thread, NULL);
    inbox_reader_free(reporter->inbox);
    db_free(reporter->db);
    fd_close(&reporter->fd);
    free(reporter);
}
